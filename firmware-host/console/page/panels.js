// The text on the page. Whatever comes from the service goes in as text nodes, never as markup.

import {slideUrl} from './api.js';

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const filledWith = new Map();

/** It leaves what is unchanged alone, so that a selection, a tap or an open card outlasts the next update. */
export function fill(id, children) {
  const fresh = element('div', {}, ...children), markup = fresh.innerHTML;
  if (filledWith.get(id) === markup) return;
  filledWith.set(id, markup);
  byId(id).replaceChildren(...fresh.childNodes);
}

export const grouped = (value) => value === null ? '–' : Math.round(value).toLocaleString('en');
const duration = (seconds) => seconds < 100 ? `${Math.ceil(seconds)} s` : seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
const size = (bytes) => bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
const localTime = (time) => new Date(time).toLocaleString([], {dateStyle: 'medium', timeStyle: 'short'});
const modelName = ({name, sha256}) => `${name} (${sha256.slice(0, 8)})`;

/** Pairs of a name and its value; those without a value are left out. */
const terms = (pairs) => pairs.filter(([, value]) => value).flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)]);

const STATES = {receiving: 'Scanning', finishing: 'Finishing', failed: 'Failed', done: 'Finished', unreadable: 'Unreadable', aborted: 'Aborted'};

export function showBanner(health, headline, activity) {
  byId('banner').dataset.health = health;
  fill('health', [headline]);
  fill('activity', [activity]);
  document.title = `${headline} · scanstain`;
}

export function showHealth({health, warnings, slides}) {
  const headline = {ok: '✓ All is well', warning: `▲ ${warnings.length} warning${warnings.length > 1 ? 's' : ''}`, fault: '✕ Needs attention now'}[health];
  showBanner(health, headline, slides.map(({id, state}) => `${STATES[state]}: ${id}`).join(' · ') || 'Ready for the next slide');
  fill('warnings', warnings.map(({severity, slide_id: id, problem, remedy}) =>
    element('li', {className: severity}, element('b', {}, severity === 'fault' ? '✕ ' : '▲ ', id ? `${id}: ` : '', problem), ' ', remedy)));
}

export function showSlide(view, isPinned) {
  byId('slide').hidden = !view;
  if (!view) return;
  const {slide, files = []} = view, {frames, cells, cells_per_mm2: densities} = slide;
  byId('slide').classList.toggle('provisional', slide.provisional);
  fill('slide-id', [slide.id]);
  fill('certainty', [slide.provisional ? 'Provisional' : 'Final']);
  const when = slide.finished ? ` ${localTime(slide.finished)}` : slide.seconds_left === null ? '' : `, about ${duration(slide.seconds_left)} left`;
  fill('slide-state', [STATES[slide.state] + when]);
  byId('follow').hidden = !isPinned;
  byId('progress').hidden = !slide.provisional;
  [frames.received - frames.backlog, frames.backlog].forEach((count, i) =>
    byId('progress').children[i].style.width = `${100 * count / (frames.expected || frames.received || 1)}%`);
  fill('frames', terms([
    ['Frames received', grouped(frames.received) + (frames.expected === null ? '' : ` of ${grouped(frames.expected)}`)],
    ['Missing', grouped(frames.missing)],
    ['Backlog', slide.provisional && grouped(frames.backlog)],
  ]));
  const row = (name, tag, ...values) => element('tr', {}, element('th', {}, name), ...values.map((value) => element(tag, {}, value)));
  fill('counts', [
    row('', 'th', 'Cells', 'per mm²'),
    ...[['Nuclei', 'total'], ['Predicted CD3+', 'cd3'], ['Predicted CD8+', 'cd8']].map(([name, key]) =>
      row(name, 'td', grouped(cells[key]), grouped(densities[key]))),
    row('CD8 / CD3', 'td', slide.cd8_over_cd3?.toFixed(2) ?? '–', ''),
  ]);
  fill('slide-facts', terms([['Tissue', `${slide.tissue_area_mm2.toFixed(2)} mm²`],
    ['Flagged', slide.flagged_area_mm2 && `${slide.flagged_area_mm2.toFixed(2)} mm², left out of the densities`], ['Stained by', modelName(slide.stain_model)]]));
  fill('notices', slide.notices.map((notice) => element('li', {}, notice)));
  fill('files', files.map(({name, bytes}) => {
    const href = `${slideUrl(slide.id)}/files/${name}`;
    return name === 'report.html' ? element('a', {href, target: '_blank'}, 'Report') : element('a', {href}, `${name} (${size(bytes)})`);
  }));
}

export function showSlideList(id, slides) {
  fill(id, slides.map((slide) => element('li', {},
    element('a', {href: `#${encodeURIComponent(slide.id)}`}, slide.id),
    element('small', {}, ...slide.finished ? [localTime(slide.finished), element('br'), `${grouped(slide.cells.cd3)} CD3+`] : [STATES[slide.state]]))));
}

export function showDevice({device, models, program}) {
  fill('device', terms([
    ['Back end', `${models.stain.backend}, ${models.stain.precision}`],
    ['Temperature', device.temperature_c !== null && `${device.temperature_c.toFixed(0)} °C`],
    ['Power', device.power_w !== null && `${device.power_w.toFixed(1)} W`],
    ['Free disk', size(device.disk_free_bytes)],
    ['Program', program],
    ['Model slot', models.slot],
  ]));
  const card = (title, pairs) => element('details', {}, element('summary', {}, title), element('dl', {}, ...terms(pairs)));
  const outcome = (entry) => entry.reason ? `Refused: ${entry.reason}` : `Slot ${entry.slot}: ${Object.values(entry.models).map(modelName).join(', ')}`;
  fill('models', [
    card(`Staining model: ${modelName(models.stain)}`, models.stain.card),
    card(`Nucleus model: ${modelName(models.nuclei)}`, models.nuclei.card),
    card('Changes of model', [...models.log].reverse().map((entry) => [`${localTime(entry.time)}, ${entry.action}`, outcome(entry)])),
  ]);
}

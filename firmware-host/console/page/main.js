// Polls the service. Each round asks for all that it needs, so a restart of the service needs no handling of its own.

import {getJson, pause, request} from './api.js';
import {byId, fill, showBanner, showDevice, showHealth, showSlide, showSlideList} from './panels.js';
import {Viewer} from './viewer.js';

const LIVE_INTERVAL_MS = 400, HIDDEN_INTERVAL_MS = 3000, LIST_INTERVAL_MS = 10000;

const viewer = new Viewer();
const past = {skip: 0, pageSize: 0, asked: null, askedAt: 0};
let program = null, lastContact = null;

function pinnedId() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return '';
  }
}

async function updatePastSlides({last_finished: last}) {
  const url = `api/slides?find=${encodeURIComponent(byId('find').value.trim())}&skip=${past.skip}`;
  const question = JSON.stringify([url, last?.id, last?.finished]);
  if (question === past.asked && performance.now() < past.askedAt + LIST_INTERVAL_MS) return;
  const {slides, count, page_size: pageSize} = await getJson(url);
  Object.assign(past, {pageSize, asked: question, askedAt: performance.now()});
  showSlideList('past-slides', slides);
  fill('page', [`${past.skip + 1} to ${past.skip + slides.length} of ${count}`]);
  byId('page').parentElement.hidden = count <= pageSize && !past.skip;
  byId('newer').disabled = !past.skip;
  byId('older').disabled = past.skip + pageSize >= count;
}

async function updateSlide({slides, last_finished: last}) {
  const current = slides.filter(({state}) => state === 'receiving').pop() ?? slides[0] ?? last;
  const id = pinnedId() || current?.id;
  let view = null, problem = 'No slide yet. It will appear here while it is scanned.';
  try {
    if (id) view = await viewer.follow(id);
  } catch (error) {
    if (!error.status) throw error;
    problem = `${id}: ${error.message}`;
  }
  if (!view) viewer.close();
  fill('empty', [problem]);
  showSlide(view, Boolean(pinnedId()));
}

async function update() {
  const status = await getJson('api/status');
  if ((program ??= status.program) !== status.program) location.reload();
  lastContact = new Date();
  byId('login').hidden = true;
  byId('main').hidden = false;
  showHealth(status);
  showDevice(status);
  showSlideList('open-slides', status.slides);
  await Promise.all([updateSlide(status), updatePastSlides(status)]);
}

function showFailure(error) {
  if (error.status === 401) {
    showBanner('unknown', 'Locked', '');
    fill('warnings', []);
    byId('main').hidden = true;
    byId('login').hidden = false;
    return;
  }
  const since = lastContact ? `What is shown is from ${lastContact.toLocaleTimeString()}. ` : '';
  showBanner('unreachable', '✕ No contact with the device', `${since}Trying again; if this lasts, check its power and network.`);
}

byId('login').addEventListener('submit', async (event) => {
  event.preventDefault();
  try {
    await request('login', {method: 'POST', body: byId('token').value});
    byId('token').value = '';
    fill('login-problem', []);
  } catch (error) {
    fill('login-problem', [error.message]);
  }
});
byId('find').addEventListener('input', () => past.skip = 0);
byId('older').addEventListener('click', () => past.skip += past.pageSize);
byId('newer').addEventListener('click', () => past.skip = Math.max(0, past.skip - past.pageSize));

for (;;) {
  await update().catch(showFailure);
  await pause(document.hidden ? HIDDEN_INTERVAL_MS : LIVE_INTERVAL_MS);
}

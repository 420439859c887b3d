// The map and its controls.

import {getJson, slideUrl} from './api.js';
import {css, densityLayer, densityPicture, frameLayer, imageLayer, outlineLayer, outlineStyles} from './layers.js';
import {byId, element, fill, grouped} from './panels.js';

const COARSEST_OUTLINED_UM = 0.7, FINEST_UM = 0.08;
const OVERLAY_INTERVAL_MS = 1000;

const boundsOf = ([x, y, width, height]) => L.latLngBounds([-y, x], [-y - height, x + width]);

function extentOf(rects) {
  return rects.map(boundsOf).reduce((all, one) => all.extend(one));
}

export class Viewer {
  map = L.map('map', {crs: L.CRS.Simple, attributionControl: false, fadeAnimation: false, minZoom: -20}).setView([0, 0], 0);
  channels = [...document.querySelectorAll('.channel')];
  /** What is known of the slide on show; a new layout starts afresh. */
  shown = null;

  constructor() {
    const repaint = () => this.shown?.layers.image.repaint();
    for (const channel of this.channels) channel.addEventListener('input', repaint);
    for (const id of ['show-outlines', 'show-density']) byId(id).addEventListener('change', () => this.applyToggles());
    byId('fit').addEventListener('click', () => this.fit());
    for (const kind of ['pointerdown', 'wheel', 'keydown']) byId('map').addEventListener(kind, () => this.isFitted = false, true);
    this.map.on('zoomend', () => this.drawKeys());
    new ResizeObserver(() => {
      this.map.invalidateSize();
      if (this.isFitted) this.fit();
    }).observe(byId('map'));
  }

  gains() {
    return this.channels.map((channel) => {
      const [toggle, contrast] = channel.querySelectorAll('input');
      return toggle.checked ? 2 ** contrast.value : 0;
    });
  }

  /** Asks the service about a slide, brings the map up to date, and returns the answer. */
  async follow(id) {
    const view = await getJson(`${slideUrl(id)}?since=${this.shown?.id === id ? this.shown.view.version : 0}`);
    if (this.shown?.id !== id || this.shown.view.layout !== view.layout) this.open(id, view);
    const shown = this.shown;
    shown.view = view;
    for (const name of ['image', 'outlines']) shown.layers[name].refresh(view.changed);
    if (!shown.isUpdating && performance.now() > shown.nextUpdate) this.updateOverlays(shown);
    return view;
  }

  open(id, view) {
    if (this.shown?.id !== id) this.isFitted = true;
    this.close();
    const url = slideUrl(id), zoomFor = (micrometres) => Math.log2(view.pixel_size_um / micrometres);
    const shown = this.shown = {id, view, frames: [], density: null, nextUpdate: 0};
    shown.outlineZoom = Math.ceil(zoomFor(COARSEST_OUTLINED_UM));
    shown.layers = {
      image: imageLayer(url, view, () => this.gains()),
      outlines: outlineLayer(url, view, shown.outlineZoom),
      density: densityLayer(() => shown.density),
      frames: frameLayer(() => shown.frames),
    };
    this.channels.forEach((channel, i) => channel.querySelector('i').style.background = css(view.colours[i]));
    this.map.options.maxZoom = Math.floor(zoomFor(FINEST_UM));
    if (view.bounds) this.setExtent(boundsOf(view.bounds));
    byId('empty').hidden = true;
  }

  close() {
    for (const layer of Object.values(this.shown?.layers ?? {})) layer.remove();
    this.shown = null;
    byId('empty').hidden = false;
    this.drawKeys();
  }

  /** Layers are added only now, so that no tile is fetched for where the last slide was. */
  setExtent(extent) {
    if (this.shown.extent?.equals(extent)) return;
    this.shown.extent = extent;
    this.map.options.minZoom = -20;
    this.map.options.minZoom = this.map.getBoundsZoom(extent) - 1;
    if (this.isFitted || !extent.intersects(this.map.getBounds())) this.fit();
    this.map.setMaxBounds(extent.pad(2));
    this.shown.layers.image.addTo(this.map);
    this.shown.layers.frames.addTo(this.map);
    this.applyToggles();
  }

  fit() {
    this.isFitted = true;
    if (!this.shown?.extent) return;
    this.map.setMaxBounds(null);
    this.map.options.zoomSnap = 0;
    this.map.fitBounds(this.shown.extent, {animate: false, padding: [10, 10]});
    this.map.options.zoomSnap = 1;
    this.map.setMaxBounds(this.shown.extent.pad(2));
  }

  applyToggles() {
    if (!this.shown?.extent) return;
    for (const name of ['outlines', 'density']) {
      const layer = this.shown.layers[name];
      if (byId(`show-${name}`).checked) layer.addTo(this.map); else layer.remove();
    }
    this.shown.nextUpdate = 0;
    this.drawKeys();
  }

  /** Frames and density cover the whole slide, so they are fetched less often, and only after a change. */
  async updateOverlays(shown) {
    const {view, id} = shown, url = slideUrl(id), tally = JSON.stringify([view.slide.frames, view.slide.provisional]);
    shown.isUpdating = true;
    try {
      if (shown.tally !== tally || !shown.isTallySettled) {
        shown.frames = await getJson(`${url}/frames`);
        shown.isTallySettled = shown.tally === tally;  // a frame is judged just after it is counted
        shown.tally = tally;
        if (shown === this.shown && view.slide.provisional && shown.frames.length) this.setExtent(extentOf(shown.frames));
        shown.layers.frames.repaint();
      }
      if (byId('show-density').checked && shown.densityVersion !== view.version) {
        shown.density = densityPicture(await getJson(`${url}/density`), view.density_colours);
        shown.densityVersion = view.version;
        shown.layers.density.repaint();
        this.drawKeys();
      }
      shown.nextUpdate = shown.extent ? performance.now() + OVERLAY_INTERVAL_MS : 0;
    } catch {
      shown.nextUpdate = performance.now() + OVERLAY_INTERVAL_MS;
    }
    shown.isUpdating = false;
  }

  drawKeys() {
    const keys = [];
    byId('scale').hidden = !this.shown;
    if (this.shown) {
      const {view, density, outlineZoom} = this.shown;
      const screenUm = view.pixel_size_um / 2 ** this.map.getZoom(), decade = 10 ** Math.floor(Math.log10(160 * screenUm));
      const barUm = decade * [5, 2, 1].find((step) => step * decade <= 160 * screenUm);
      byId('scale').style.width = `${barUm / screenUm}px`;
      byId('scale').textContent = barUm < 1000 ? `${barUm} µm` : `${barUm / 1000} mm`;
      const swatch = (className, style) => {
        const node = element('i', {className});
        Object.assign(node.style, style);
        return node;
      };
      if (byId('show-density').checked && density) {
        const perMm2 = density.most / (density.binPx * view.pixel_size_um / 1000) ** 2;
        keys.push('CD3+ cells: 0', swatch('ramp', {background: `linear-gradient(90deg,${view.density_colours.map(css)})`}), `${grouped(perMm2)} per mm². `);
      }
      if (byId('show-outlines').checked && Math.round(this.map.getZoom()) >= outlineZoom)
        keys.push('Outlines:', ...outlineStyles(view).flatMap(({name, colour}) => [swatch('', {color: colour}), name]));
      else if (byId('show-outlines').checked)
        keys.push('Zoom in for outlines.');
    }
    fill('legend', keys);
  }
}

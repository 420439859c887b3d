// The map's layers. At zoom 0 a screen pixel is a slide pixel, and rectangles are [x, y, width, height] in those.

import {request} from './api.js';

const TILE_PX = 256, OUTLINE_TILE_PX = 512;
const CELL_REACH_UM = 20;

export const css = (colour) => `#${colour.toString(16).padStart(6, '0')}`;
const components = (colour) => [colour >> 16, (colour >> 8) & 255, colour & 255];
const overlap = (a, b) => a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];
const grown = ([x, y, width, height], margin) => [x - margin, y - margin, width + 2 * margin, height + 2 * margin];

/**
 * Canvas tiles that are fetched again in place, so that nothing flickers. The options have `draw(context, tile)`,
 * whose context counts in slide pixels, and perhaps `load(tile, signal)`, which gives `tile.data`.
 */
const CanvasLayer = L.GridLayer.extend({
  options: {minZoom: -30, tileSize: TILE_PX, updateWhenIdle: false, updateWhenZooming: false, updateInterval: 100, reachPx: 0},

  initialize(options) {
    L.setOptions(this, options);
    this.shown = new Map();
    this.on('tileunload', ({tile: canvas}) => {
      this.shown.get(canvas)?.canceller.abort();
      this.shown.delete(canvas);
    });
  },

  createTile(place, done) {
    const canvas = document.createElement('canvas');
    canvas.width = canvas.height = this.options.tileSize;
    const scale = 2 ** place.z, side = canvas.width / scale;
    const tile = {canvas, place, scale, rect: [place.x * side, place.y * side, side, side], canceller: new AbortController()};
    this.shown.set(canvas, tile);
    this.fetchTile(tile).then(() => this.shown.has(canvas) && done(null, canvas));
    return canvas;
  },

  async fetchTile(tile) {
    tile.isStale = false;
    tile.isLoading = true;
    try {
      tile.data = await this.options.load?.(tile, tile.canceller.signal);
      this.drawTile(tile);
    } catch {
      tile.isStale = true;
    }
    tile.isLoading = false;
  },

  drawTile(tile) {
    const context = tile.canvas.getContext('2d');
    context.setTransform(tile.scale, 0, 0, tile.scale, -tile.rect[0] * tile.scale, -tile.rect[1] * tile.scale);
    context.clearRect(...tile.rect);
    this.options.draw(context, tile);
  },

  repaint() {
    for (const tile of this.shown.values()) this.drawTile(tile);
  },

  /** Fetches the tiles that `rects` touch, all of them for null, and those that failed before. */
  refresh(rects) {
    for (const tile of this.shown.values()) {
      const reach = grown(tile.rect, this.options.reachPx + 2 / tile.scale);
      tile.isStale ||= rects === null || rects.some((rect) => overlap(rect, reach));
      if (tile.isStale && !tile.isLoading) this.fetchTile(tile);
    }
  },
});

/** `gains()` gives each channel's brightness, which is 0 while it is off. */
export function imageLayer(url, view, gains) {
  const area = TILE_PX * TILE_PX, picture = new ImageData(TILE_PX, TILE_PX);
  return new CanvasLayer({
    className: 'image-layer', zIndex: 1, minNativeZoom: 1 - view.level_count, maxNativeZoom: 0,

    async load({place}, signal) {
      const planes = new Uint8Array(await (await request(`${url}/tiles/${-place.z}/${place.x}/${place.y}`, {signal})).arrayBuffer());
      for (let start = 0; start < planes.length; start += area)
        for (let i = start + 1; i < start + area; i++) planes[i] += planes[i - 1];
      return planes;
    },

    draw(context, {data: planes}) {
      if (!planes?.length) return;
      // Each level's light as three 10-bit fields, so that one sum mixes the channels.
      const [nuclear, cd3, cd8] = gains().map((gain, channel) => Int32Array.from({length: 256}, (_, level) => {
        const lit = level / 255 / view.fully_lit[channel] * gain, most = channel ? 1 : 2;
        return components(view.colours[channel]).reduce((sum, part) => sum << 10 | Math.min(255, part * Math.min(most, lit)), 0);
      }));
      const out = picture.data;
      for (let i = 0; i < area; i++) {
        const light = nuclear[planes[i]] + cd3[planes[area + i]] + cd8[planes[2 * area + i]];
        out[4 * i] = light >> 20;
        out[4 * i + 1] = light >> 10 & 1023;
        out[4 * i + 2] = light & 1023;
        out[4 * i + 3] = 255;
      }
      context.putImageData(picture, 0, 0);
    },
  });
}

export const outlineStyles = (view) => [
  {name: 'Other', colour: '#9aa3ad', widthPx: 0.8},
  {name: 'CD3+', colour: css(view.colours[1]), widthPx: 2},
  {name: 'CD3+ CD8+', colour: css(view.colours[2]), widthPx: 2},
];

export function outlineLayer(url, view, minZoom) {
  const reachPx = Math.ceil(CELL_REACH_UM / view.pixel_size_um);
  return new CanvasLayer({
    className: 'outline-layer', zIndex: 3, tileSize: OUTLINE_TILE_PX, minZoom, reachPx, keepBuffer: 1,

    async load(tile, signal) {
      const [x, y, side] = grown(tile.rect, reachPx);
      return (await (await request(`${url}/cells?x=${x}&y=${y}&side=${side}`, {signal})).json()).features;
    },

    draw(context, {data: cells = [], scale}) {
      context.lineJoin = 'round';
      for (const {name, colour, widthPx} of outlineStyles(view)) {
        context.strokeStyle = colour;
        context.lineWidth = widthPx / scale;
        for (const cell of cells.filter(({properties}) => properties.classification.name === name)) {
          context.beginPath();
          for (const [x, y] of cell.geometry.coordinates[0]) context.lineTo(x, y);
          context.stroke();
        }
      }
    },
  });
}

/** One pixel for each bin of the service's `density`. */
export function densityPicture({bin_px: binPx, bins: [column, row, columns, rows], cd3}, colours) {
  if (!cd3.length) return null;
  const most = cd3.reduce((a, b) => Math.max(a, b), 1), stops = colours.map(components), pixels = new ImageData(columns, rows);
  cd3.forEach((count, i) => {
    if (count < 0) return;
    const position = count / most * (stops.length - 1), lower = Math.min(Math.floor(position), stops.length - 2);
    pixels.data.set([...stops[lower].map((part, k) => part + (stops[lower + 1][k] - part) * (position - lower)), 255], 4 * i);
  });
  const canvas = Object.assign(document.createElement('canvas'), {width: columns, height: rows});
  canvas.getContext('2d').putImageData(pixels, 0, 0);
  return {canvas, most, binPx, rect: [column, row, columns, rows].map((bins) => bins * binPx)};
}

export const densityLayer = (picture) => new CanvasLayer({
  className: 'density-layer', zIndex: 2, opacity: 0.8,
  draw(context) {
    context.imageSmoothingEnabled = false;
    if (picture()) context.drawImage(picture().canvas, ...picture().rect);
  },
});

const FRAME_STYLES = {
  expected: {line: '#2b323b'},
  waiting: {line: '#5d6773', fill: '#ffffff0e'},
  missing: {line: '#ffffff', label: 'missing', isCrossed: true},
  blurred: {line: '#ffffff', label: 'out of focus'},
  saturated: {line: '#ffffff', label: 'saturated'},
};

/** `frames()` gives rectangles, each followed by its state. */
export const frameLayer = (frames) => new CanvasLayer({
  className: 'frame-layer', zIndex: 4,
  draw(context, {rect, scale}) {
    context.textAlign = 'center';
    for (const frame of frames()) {
      const [x, y, width, height, state] = frame, style = FRAME_STYLES[state];
      // Close up, only faults are marked, so that nothing veils the cells.
      if (!style || !overlap(grown(frame, 2 / scale), rect) || (!style.label && width * scale > 600)) continue;
      context.strokeStyle = style.line;
      context.lineWidth = (style.label ? 2 : 1) / scale;
      context.strokeRect(x, y, width, height);
      context.fillStyle = style.fill ?? style.line;
      if (style.fill) context.fillRect(x, y, width, height);
      if (style.isCrossed) context.stroke(new Path2D(`M${x} ${y}l${width} ${height}m${-width} 0l${width} ${-height}`));
      if (!style.label || width * scale < 80) continue;
      context.save();
      context.translate(x + width / 2, y);
      context.scale(1 / scale, 1 / scale);
      context.font = 'bold 12px sans-serif';
      context.fillText(style.label, 0, 16);
      context.restore();
    }
  },
});

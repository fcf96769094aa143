function clock(time, decimals = 0) {
  const rounded = Math.floor(time * 10 ** decimals + 1e-6) / 10 ** decimals;
  const seconds = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes}:${seconds}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${seconds}`;
}

/** The index of the first item for which `isPast` holds, as it does for all that follow. */
function firstWhere(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

function penFor(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  pen.textBaseline = "middle";
  return pen;
}

/** A window of a few seconds onto the recording, under a strip that shows all of it. */
class Timeline {
  static SPANS = [0.25, 30];
  static RULER = 20;
  static WAVE = 54;

  constructor(words, duration, sound) {
    this.canvas = document.getElementById("timeline");
    this.overview = document.getElementById("overview");
    this.words = words;
    this.duration = duration;
    this.sound = sound;
    this.start = 0;
    this.span = Math.min(duration, Math.max(2, innerWidth / 280));
    this.speakers = [...new Set(words.map((word) => word.speaker))];
    this.restyle();
    this.layOut();
  }

  restyle() {
    const style = getComputedStyle(document.body);
    const names = "card ink faint line accent on-accent plain doubt warning bad gap".split(" ");
    this.colours = Object.fromEntries(names.map((n) => [n, style.getPropertyValue(`--${n}`)]));
    this.spectrogram = new Spectrogram(this.sound, this.colours.ink);
  }

  /** A tier of words and one of phones for each speaker. */
  layOut() {
    this.spectrogramHeight = Math.round(Math.max(90, Math.min(innerHeight * 0.24, 260)));
    let top = Timeline.RULER + Timeline.WAVE + this.spectrogramHeight;
    this.tiers = this.speakers.flatMap((speaker) => {
      const own = this.words.filter((word) => word.speaker === speaker);
      const phones = own.flatMap((word) => word.phones);
      const words = { speaker, items: own, top, height: 32, font: 15 };
      top += 58;
      return [words, { items: phones, top: words.top + 32, height: 26, font: 11 }];
    });
    this.canvas.style.height = `${top}px`;
    this.drawOverview();
  }

  x(time) {
    return ((time - this.start) / this.span) * this.width;
  }

  timeAt(x) {
    return this.start + (x / this.width) * this.span;
  }

  /** The word or phone under a point, if any. */
  itemAt(x, y) {
    const tier = this.tiers.find(({ top, height }) => top <= y && y < top + height);
    const time = this.timeAt(x);
    const item = tier?.items[firstWhere(tier.items, (each) => each.end > time)];
    return item && item.start <= time ? item : null;
  }

  moveTo(start) {
    this.start = Math.max(0, Math.min(start, this.duration - this.span));
  }

  zoom(factor, time) {
    const [least, most] = Timeline.SPANS;
    const place = Math.max(0, Math.min((time - this.start) / this.span, 1));
    const anchor = this.start + place * this.span;
    this.span = Math.min(Math.max(this.span * factor, least), most, this.duration);
    this.moveTo(anchor - place * this.span);
  }

  shows(time) {
    return this.start <= time && time <= this.start + this.span;
  }

  draw(current) {
    this.width = this.canvas.clientWidth;
    const pen = penFor(this.canvas);
    this.drawRuler(pen);
    this.drawWave(pen);
    this.drawSpectrogram(pen);
    for (const tier of this.tiers) this.drawTier(pen, tier, current);
    Object.assign(document.getElementById("window").style, {
      left: `min(${(100 * this.start) / this.duration}%, 100% - 8px)`,
      width: `${(100 * this.span) / this.duration}%`,
    });
  }

  drawRuler(pen) {
    const steps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10];
    const step = steps.find((each) => (each / this.span) * this.width > 80) ?? 20;
    pen.font = "11px system-ui, sans-serif";
    pen.textAlign = "left";
    for (let tick = Math.floor(this.start / step); tick * step < this.start + this.span; tick++) {
      const x = Math.round(this.x(tick * step));
      pen.fillStyle = this.colours.line;
      pen.fillRect(x, 0, 1, Timeline.RULER);
      pen.fillStyle = this.colours.faint;
      pen.fillText(clock(tick * step, step < 0.1 ? 2 : step < 1 ? 1 : 0), x + 5, 11);
    }
  }

  drawWave(pen) {
    const { sound } = this;
    const middle = Timeline.RULER + Timeline.WAVE / 2;
    const peak = Math.max(sound.peakAt(this.start), sound.peakAt(this.start + this.span));
    const scale = (Timeline.WAVE / 2 - 2) / peak;
    const count = Math.ceil((this.span * sound.rate) / this.width);
    pen.fillStyle = this.colours.accent;
    for (let x = 0; x < this.width; x++) {
      const index = sound.indexAt(this.timeAt(x));
      const { samples } = sound.piece(index);
      const first = Math.floor((this.timeAt(x) - index * sound.pieceSeconds) * sound.rate);
      if (!samples || first >= samples.length) continue;
      let [low, high] = [samples[first], samples[first]];
      for (const sample of samples.subarray(first, first + count + 1)) {
        low = Math.min(low, sample);
        high = Math.max(high, sample);
      }
      pen.fillRect(x, middle - high * scale, 1, Math.max((high - low) * scale, 1));
    }
  }

  drawSpectrogram(pen) {
    const length = Spectrogram.TILE_SECONDS;
    const [top, height] = [Timeline.RULER + Timeline.WAVE, this.spectrogramHeight];
    const end = this.start + this.span;
    pen.imageSmoothingQuality = "high";
    for (let start = Math.floor(this.start / length) * length; start < end; start += length) {
      const tile = this.spectrogram.tile(start);
      const [left, right] = [Math.round(this.x(start)), Math.round(this.x(start + length))];
      if (tile) pen.drawImage(tile, left, top, right - left, height);
    }
    for (let kilohertz = 2; kilohertz * 2000 < this.sound.rate; kilohertz += 2) {
      const y = top + height * (1 - (kilohertz * 2000) / this.sound.rate);
      this.drawTag(pen, `${kilohertz} kHz`, y);
    }
  }

  drawTag(pen, text, y) {
    pen.font = "10px system-ui, sans-serif";
    pen.textAlign = "left";
    pen.fillStyle = this.colours.card;
    pen.globalAlpha = 0.85;
    pen.fillRect(0, y - 7, pen.measureText(text).width + 10, 14);
    pen.globalAlpha = 1;
    pen.fillStyle = this.colours.faint;
    pen.fillText(text, 5, y);
  }

  drawTier(pen, { speaker, items, top, height, font }, current) {
    const end = this.start + this.span;
    pen.fillStyle = this.colours.line;
    pen.fillRect(0, top, this.width, 1);
    pen.font = `${font}px system-ui, sans-serif`;
    pen.textAlign = "center";
    const first = firstWhere(items, (item) => item.end >= this.start);
    const shown = items.slice(first, firstWhere(items, (item) => item.start > end));
    for (const item of shown) {
      const [left, right] = [Math.round(this.x(item.start)), Math.round(this.x(item.end))];
      pen.fillStyle = this.colours[item === current ? "accent" : fillOf(item)];
      pen.fillRect(left + 1, top + 1, right - left - 1, height - 1);
      if (item.phones) this.drawEdges(pen, left, right, item === current);
      const [from, to] = [Math.max(left, 0), Math.min(right, this.width)];
      if (pen.measureText(item.text).width * 0.6 > to - from - 3) continue;
      pen.fillStyle = this.colours[item === current ? "on-accent" : "ink"];
      pen.fillText(item.text, (from + to) / 2, top + height / 2 + 1, to - from - 3);
    }
    pen.fillStyle = this.colours.bad;
    for (const item of shown.filter((each) => each.kind === "not_found")) {
      pen.fillRect(Math.round(this.x(item.start)) - 2, top + 1, 4, height - 1);
    }
    if (speaker && this.speakers.length > 1) this.drawTag(pen, speaker, top + 8);
  }

  /** A word's boundaries run up through the spectrogram. */
  drawEdges(pen, left, right, isCurrent) {
    const height = Timeline.WAVE + this.spectrogramHeight;
    pen.fillStyle = this.colours.accent;
    pen.globalAlpha = 0.1;
    if (isCurrent) pen.fillRect(left, Timeline.RULER, right - left, height);
    pen.globalAlpha = 0.45;
    for (const x of [left, right]) pen.fillRect(x, Timeline.RULER, 1, height);
    pen.globalAlpha = 1;
  }

  /** Drawn only when the page changes size or colour, since it holds every word. */
  drawOverview() {
    const pen = penFor(this.overview.querySelector("canvas"));
    const [scale, height] = [this.overview.clientWidth / this.duration, this.overview.clientHeight];
    const bar = (word, least, inset) => {
      const width = Math.max((word.end - word.start) * scale, least);
      pen.fillRect(word.start * scale, inset, width, height - 2 * inset);
    };
    pen.fillStyle = this.colours.line;
    for (const word of this.words) bar(word, 0, 9);
    for (const word of this.words.filter((each) => each.doubtful)) {
      pen.fillStyle = this.colours[word.kind === "not_found" ? "bad" : "warning"];
      bar(word, 2, 7);
    }
  }
}

function fillOf(item) {
  if (item.kind === "gap") return "gap";
  return item.doubtful ? "doubt" : "plain";
}

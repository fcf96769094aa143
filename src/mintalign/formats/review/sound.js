"use strict";

/** Keeps the values that were used last. */
class Cache {
  constructor(size) {
    this.size = size;
    this.values = new Map();
  }

  get(key, make) {
    const value = this.values.has(key) ? this.values.get(key) : make();
    this.values.delete(key);
    this.values.set(key, value);
    if (this.values.size > this.size) this.values.delete(this.values.keys().next().value);
    return value;
  }
}

/** The recording, decoded a piece at a time so that an hour takes no more memory than a minute. */
class Sound {
  constructor(onDecoded, onError) {
    this.rate = Number(document.body.dataset.rate);
    this.pieceSeconds = Number(document.body.dataset.pieceSeconds);
    this.elements = [...document.querySelectorAll("script.sound")];
    this.peak = this.elements.reduce((peak, each) => Math.max(peak, each.dataset.peak), 1e-4);
    this.decoder = new OfflineAudioContext(1, 1, this.rate);
    this.pieces = new Cache(8);
    this.onDecoded = onDecoded;
    this.onError = onError;
  }

  indexAt(time) {
    return Math.max(0, Math.min(Math.floor(time / this.pieceSeconds), this.elements.length - 1));
  }

  peakAt(time) {
    return Math.max(this.elements[this.indexAt(time)].dataset.peak, this.peak / 30);
  }

  /** `ready` resolves to an AudioBuffer, and from then on `samples` is set. */
  piece(index) {
    return this.pieces.get(index, () => {
      const text = atob(this.elements[index].textContent);
      const bytes = new Uint8Array(text.length);
      for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
      const piece = { samples: null, ready: this.decoder.decodeAudioData(bytes.buffer) };
      piece.ready.then((buffer) => {
        piece.samples = buffer.getChannelData(0);
        this.onDecoded();
      }, this.onError);
      return piece;
    });
  }
}

/** Plays a stretch to the sample, queueing each piece while the one before it sounds. */
class Player {
  constructor(sound, onChange) {
    this.sound = sound;
    this.onChange = onChange;
    this.context = null;
    this.run = null;
    this.restingAt = 0;
  }

  get playing() {
    return this.run !== null;
  }

  get time() {
    if (!this.run) return this.restingAt;
    const { from, to, began } = this.run;
    const heard = this.context.currentTime - (this.context.outputLatency || 0);
    return began === null ? from : Math.min(from + Math.max(heard - began, 0), to);
  }

  /** Afterwards the playhead rests at `restAt`. */
  async play(from, to, restAt = to) {
    this.stop(from);
    if (to <= from) return;
    this.context ??= new AudioContext({ sampleRate: this.sound.rate });
    const { context, sound } = this;
    const volume = new GainNode(context, { gain: Math.max(1, Math.min(0.7 / sound.peak, 30)) });
    volume.connect(context.destination);
    const run = (this.run = { from, to, began: null, volume, sources: new Set() });
    const onSample = (time) => Math.round(time * sound.rate) / sound.rate;
    this.onChange();
    await context.resume();
    let previous = null;
    for (let index = sound.indexAt(from); index <= sound.indexAt(to); index++) {
      const buffer = await sound.piece(index).ready.catch(() => null);
      if (this.run !== run) return;
      if (!buffer) return this.stop();
      run.began ??= onSample(context.currentTime + 0.03);
      const origin = index * sound.pieceSeconds;
      const first = onSample(Math.max(from, origin));
      const last = Math.min(to, origin + sound.pieceSeconds);
      const source = new AudioBufferSourceNode(context, { buffer });
      const ended = new Promise((resolve) => (source.onended = resolve));
      source.connect(volume);
      source.start(run.began + first - onSample(from), first - origin, Math.max(last - first, 0));
      run.sources.add(source);
      await previous;
      previous = ended.then(() => run.sources.delete(source));
    }
    await previous;
    if (this.run === run) this.stop(restAt);
  }

  stop(restAt = this.time) {
    this.run?.sources.forEach((source) => source.stop());
    this.run?.volume.disconnect();
    this.run = null;
    this.restingAt = restAt;
    this.onChange();
  }
}

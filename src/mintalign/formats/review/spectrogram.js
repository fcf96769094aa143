/** A wide-band spectrogram, computed in tiles as they come into view. */
class Spectrogram {
  static TILE_SECONDS = 2;
  static STEP_SECONDS = 0.002;
  static WINDOW = 128;
  static POINTS = 256;
  static RANGE_DB = 58;

  constructor(sound, ink) {
    const { WINDOW, POINTS } = Spectrogram;
    const table = (length, value) => Float32Array.from({ length }, (_, index) => value(index));
    this.sound = sound;
    this.ink = ink;
    this.tiles = new Cache(48);
    this.window = table(WINDOW, (n) => Math.sin((Math.PI * (n + 0.5)) / WINDOW) ** 2);
    this.cosines = table(POINTS / 2, (n) => Math.cos((2 * Math.PI * n) / POINTS));
    this.sines = table(POINTS / 2, (n) => -Math.sin((2 * Math.PI * n) / POINTS));
    this.mirrored = Uint16Array.from({ length: POINTS }, (_, n) =>
      parseInt([...(n + POINTS).toString(2).slice(1)].reverse().join(""), 2),
    );
  }

  /** The picture of the tile that starts at `start`, or null until its audio is decoded. */
  tile(start) {
    const index = this.sound.indexAt(start);
    const { samples } = this.sound.piece(index);
    const first = Math.round((start - index * this.sound.pieceSeconds) * this.sound.rate);
    return samples && this.tiles.get(start, () => this.paint(samples, first));
  }

  paint(samples, first) {
    const { TILE_SECONDS, STEP_SECONDS, WINDOW, POINTS, RANGE_DB } = Spectrogram;
    const [width, height] = [Math.round(TILE_SECONDS / STEP_SECONDS), POINTS / 2];
    const image = new ImageData(width, height);
    const [real, imaginary] = [new Float32Array(POINTS), new Float32Array(POINTS)];
    const loudest = 20 * Math.log10((this.sound.peak * WINDOW) / 40);
    for (let column = 0; column < width; column++) {
      const centre = first + Math.round((column + 0.5) * STEP_SECONDS * this.sound.rate);
      if (centre >= samples.length) break;
      const start = Math.max(1, Math.min(centre - WINDOW / 2, samples.length - WINDOW));
      real.fill(0);
      imaginary.fill(0);
      for (let n = 0; n < WINDOW; n++) {
        const emphasised = samples[start + n] - 0.97 * samples[start + n - 1];
        real[this.mirrored[n]] = emphasised * this.window[n];
      }
      this.transform(real, imaginary);
      for (let bin = 0; bin < height; bin++) {
        const level = 10 * Math.log10(real[bin] ** 2 + imaginary[bin] ** 2 + 1e-20);
        const strength = Math.max(1 + (level - loudest) / RANGE_DB, 0);
        const pixel = 4 * ((height - 1 - bin) * width + column);
        image.data[pixel + 3] = 255 * strength * strength;
      }
    }
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const pen = canvas.getContext("2d");
    pen.putImageData(image, 0, 0);
    pen.globalCompositeOperation = "source-in";
    pen.fillStyle = this.ink;
    pen.fillRect(0, 0, width, height);
    return canvas;
  }

  /** A radix-2 FFT in place, of input that is already in bit-reversed order. */
  transform(real, imaginary) {
    for (let half = 1; half < real.length; half *= 2) {
      const stride = real.length / (2 * half);
      for (let block = 0; block < real.length; block += 2 * half) {
        for (let n = 0; n < half; n++) {
          const low = block + n;
          const high = low + half;
          const cosine = this.cosines[n * stride];
          const sine = this.sines[n * stride];
          const turnedReal = real[high] * cosine - imaginary[high] * sine;
          const turnedImaginary = real[high] * sine + imaginary[high] * cosine;
          real[high] = real[low] - turnedReal;
          imaginary[high] = imaginary[low] - turnedImaginary;
          real[low] += turnedReal;
          imaginary[low] += turnedImaginary;
        }
      }
    }
  }
}

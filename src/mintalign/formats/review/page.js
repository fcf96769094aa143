const DOUBTFUL_BELOW = 0.5;
const CONTEXT_SECONDS = 0.4;
const KINDS = {
  guessed: "not in the dictionary: its pronunciation is a guess",
  unknown: "not in the dictionary: aligned as noise",
  noise: "noise",
  gap: "sound that the text lacks",
  not_found: "not found in the audio",
};

const byId = (id) => document.getElementById(id);
const alignment = JSON.parse(byId("alignment").textContent);
const { duration } = alignment;
const words = wordsOf(alignment);
const doubts = words.filter((word, index) => word.doubtful && !continues(word, words[index - 1]));
const sound = new Sound(() => refresh(true), showProblem);
const player = new Player(sound, () => refresh(false));
const timeline = new Timeline(words, duration, sound);
const transcript = new Transcript(words, timeline.speakers.length > 1, playFrom);

let current = null;
let isHeld = false; // a word that was picked stays current while it, or its context, plays
let isFollowing = true;
let isStale = true;
let frame = null;

function wordsOf({ words, gaps }) {
  const label = (gap) => `gap of ${(gap.end - gap.start).toFixed(1)} s`;
  const asWord = (gap) => ({ ...gap, text: label(gap), kind: "gap" });
  const all = [...words, ...gaps.map(asWord)].sort((a, b) => a.start - b.start || a.end - b.end);
  const isLow = (item) => (item.confidence ?? 1) < DOUBTFUL_BELOW;
  return all.map((word, index) => {
    const phones = (word.phones ?? []).map((each) => ({ ...each, index, doubtful: isLow(each) }));
    const doubtful = isLow(word) || ["gap", "not_found", "unknown"].includes(word.kind);
    return { ...word, phones, index, doubtful };
  });
}

/** A run of words that were not found is one place to look at, along with a gap before it. */
function continues(word, before) {
  return word.kind === "not_found" && ["not_found", "gap"].includes(before?.kind);
}

function wordAt(time) {
  const heard = timeline.tiers
    .filter((tier) => "speaker" in tier)
    .map(({ items }) => items[firstWhere(items, (word) => word.end > time + 1e-6)])
    .filter((word) => word && word.start <= time + 1e-6);
  return heard.find((word) => word.speaker === current?.speaker) ?? heard[0];
}

function setCurrent(word) {
  if (word === current) return;
  current = word;
  transcript.mark(word);
  const rated = word.confidence == null ? null : `confidence ${word.confidence.toFixed(2)}`;
  const times = `${clock(word.start, 3)} – ${clock(word.end, 3)}`;
  const phones = word.phones.map((phone) => phone.text).join(" ");
  const facts = [word.speaker, times, rated, phones, KINDS[word.kind]].filter(Boolean);
  byId("detail").replaceChildren(make("b", "", word.text), facts.join("  ·  "));
  refresh(true);
}

/** Draw at the next frame, and at every frame while the sound plays. */
function refresh(redraw) {
  isStale ||= redraw;
  frame ??= requestAnimationFrame(() => {
    const { time, playing } = player;
    if (playing && !isHeld) {
      const heard = wordAt(time);
      if (heard) setCurrent(heard);
      if (timeline.shows(time)) isFollowing = true;
      else if (isFollowing) bringIntoView(time, 0.05);
    }
    if (isStale) timeline.draw(current);
    byId("playhead").style.transform = `translateX(${timeline.x(time)}px)`;
    byId("clock").value = `${clock(time, 1)} / ${clock(duration, 1)}`;
    if (byId("play").textContent !== (playing ? "Pause" : "Play")) {
      byId("play").textContent = playing ? "Pause" : "Play";
    }
    isStale = false;
    frame = null;
    if (playing) refresh(false);
  });
}

function bringIntoView(time, place) {
  timeline.moveTo(time - place * timeline.span);
  refresh(true);
}

function pick(word) {
  setCurrent(word);
  if (!timeline.shows(word.start) || !timeline.shows(word.end)) bringIntoView(word.start, 0.35);
}

function playOn(time) {
  [isHeld, isFollowing] = [false, true];
  player.play(time, duration);
}

function playFrom(word) {
  pick(word);
  if (word.end > word.start) playOn(word.start);
  else playAlone(word);
}

/** Play a word or a phone, with `margin` on each side. A word of no length needs some. */
function playAlone(item, margin = item.end > item.start ? 0 : CONTEXT_SECONDS) {
  isHeld = true;
  player.play(Math.max(item.start - margin, 0), Math.min(item.end + margin, duration), item.start);
}

function togglePlay() {
  if (player.playing) player.stop();
  else playOn(player.time < duration - 0.02 ? player.time : 0);
}

/** The next of `candidates` from the word that was picked, or else from the playhead. */
function neighbour(candidates, step) {
  const { time } = player;
  const isOnWord = current && (isHeld || (current.start <= time && time <= current.end));
  const here = isOnWord ? current.index : firstWhere(words, (word) => word.start >= time) - 0.5;
  const after = firstWhere(candidates, (word) => (step > 0 ? word.index > here : word.index >= here));
  return candidates.at((step > 0 ? after : after - 1) % candidates.length);
}

function visit(word, margin) {
  if (!word) return;
  pick(word);
  playAlone(word, margin);
}

function zoom(factor, time = player.time) {
  timeline.zoom(factor, time);
  refresh(true);
}

function pan(start) {
  isFollowing = false;
  bringIntoView(start, 0);
}

function showProblem() {
  byId("problem").hidden = false;
  byId("problem").textContent = "This browser cannot decode the audio. Try Firefox or Chrome.";
}

function showFacts() {
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const { confidence, status } = alignment;
  const facts = [counted(alignment.words.length, "word")];
  if (confidence !== null) facts.push(`confidence ${confidence.toFixed(2)}`);
  if (confidence !== null || doubts.length) facts.push(counted(doubts.length, "doubtful place"));
  byId("facts").textContent = facts.join(" · ");
  byId("status").textContent = status === "ok" ? "aligned" : "does not match its transcript";
  byId("status").classList.add(status);
  byId("detail").textContent = "Click the text to play from there, or a box above to hear it alone.";
  byId("next").disabled = byId("previous").disabled = doubts.length === 0;
}

const actions = {
  play: togglePlay,
  next: () => visit(neighbour(doubts, 1), CONTEXT_SECONDS),
  previous: () => visit(neighbour(doubts, -1), CONTEXT_SECONDS),
  "zoom-in": () => zoom(1 / 1.6),
  "zoom-out": () => zoom(1.6),
};

const keys = {
  " ": actions.play,
  n: actions.next,
  p: actions.previous,
  r: () => visit(current),
  arrowright: () => visit(neighbour(words, 1)),
  arrowleft: () => visit(neighbour(words, -1)),
  "+": actions["zoom-in"],
  "=": actions["zoom-in"],
  "-": actions["zoom-out"],
};

function listenToKeys() {
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  document.addEventListener("keydown", (event) => {
    const action = keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    document.activeElement?.blur(); // or Space would also press the button that has the focus
    action();
  });
}

function listenToTimeline() {
  const { canvas, overview } = timeline;
  let grab = null;
  canvas.addEventListener("pointerdown", (event) => {
    grab = { x: event.offsetX, start: timeline.start, isDrag: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!grab || !event.buttons) return;
    grab.isDrag ||= Math.abs(event.offsetX - grab.x) > 4;
    if (grab.isDrag) pan(grab.start + ((grab.x - event.offsetX) / timeline.width) * timeline.span);
  });
  canvas.addEventListener("click", (event) => {
    if (grab?.isDrag) return;
    const item = timeline.itemAt(event.offsetX, event.offsetY);
    if (!item) return playOn(timeline.timeAt(event.offsetX));
    setCurrent(words[item.index]);
    playAlone(item);
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const distance = (event.deltaX + event.deltaY) / timeline.width;
    if (event.ctrlKey) zoom(Math.exp(event.deltaY / 200), timeline.timeAt(event.offsetX));
    else pan(timeline.start + distance * timeline.span);
  });
  const jump = (event) => {
    if (!event.buttons) return;
    const time = Math.max(0, Math.min(event.offsetX / timeline.width, 1)) * duration;
    const word = words[firstWhere(words, (each) => each.start >= time)] ?? words.at(-1);
    if (word) setCurrent(word);
    isHeld = false;
    bringIntoView(time, 0.5);
    if (player.playing) playOn(time);
    else player.stop(time);
  };
  overview.addEventListener("pointerdown", jump);
  overview.addEventListener("pointermove", jump);
}

addEventListener("resize", () => {
  timeline.layOut();
  refresh(true);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  timeline.restyle();
  timeline.drawOverview();
  refresh(true);
});
showFacts();
listenToKeys();
listenToTimeline();
refresh(true);

/** The words as running text, in passages that break at pauses and changes of speaker. */
class Transcript {
  constructor(words, namesSpeakers, onClick) {
    this.element = document.getElementById("transcript");
    this.current = null;
    for (const passage of passagesOf(words)) {
      const speaker = namesSpeakers ? ` ${passage[0].speaker ?? ""}` : "";
      const text = make("span", "");
      text.dir = "auto";
      for (const word of passage) {
        word.element = make("span", `word ${word.kind === "word" ? "" : word.kind}`, word.text);
        word.element.classList.toggle("doubtful", word.doubtful);
        word.element.dataset.index = word.index;
        text.append(word.element, " ");
      }
      const row = make("p", "passage");
      row.append(make("span", "margin", clock(passage[0].start) + speaker), text);
      this.element.append(row);
    }
    this.element.addEventListener("click", ({ target }) => {
      if (target.dataset.index && getSelection().isCollapsed) onClick(words[target.dataset.index]);
    });
  }

  mark(word) {
    this.current?.element.classList.remove("current");
    this.current = word;
    if (!word) return;
    word.element.classList.add("current");
    const [box, frame] = [word.element, this.element].map((each) => each.getBoundingClientRect());
    if (box.top < frame.top || box.bottom > frame.bottom) {
      this.element.scrollTop += box.top - frame.top - frame.height / 3;
    }
  }
}

function make(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

/** Speakers who talk at once each keep their own passage. */
function passagesOf(words) {
  const passages = [];
  const open = new Map();
  for (const word of words) {
    let passage = open.get(word.speaker);
    const pause = passage ? word.start - passage.at(-1).end : Infinity;
    const wasInterrupted = passage !== passages.at(-1);
    const isLong = passage?.length > 40;
    const endsSentence = /[.?!…。]\p{P}*$/u.test(passage?.at(-1).text);
    const isBreak = pause > (wasInterrupted || (isLong && endsSentence) ? 0.2 : 1.5);
    if (isBreak || passage.length > (pause > 0.2 ? 90 : 150)) {
      passages.push((passage = []));
      open.set(word.speaker, passage);
    }
    passage.push(word);
  }
  return passages;
}

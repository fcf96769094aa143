"""Tasks for testing corpus runs. They stand here so that a fresh process can import them."""

from dataclasses import dataclass

from mintalign.loading.model import Model


@dataclass
class MeanOfSpeaker:
    model: Model
    fails_on: str = ""
    plain: bool = True

    def run(self, speech):
        if speech.name == self.fails_on:
            raise ZeroDivisionError
        return (speech.statistics.sums / speech.statistics.count).tolist()


def doubled(task, number, progress):
    return 2 * number

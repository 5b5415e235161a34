"""An arc-hybrid dependency parser, as a decoder that learns to search.

    python examples/dependency_parser.py                           # on a toy grammar
    python examples/dependency_parser.py TRAIN.conllu TEST.conllu  # on a treebank

Words wait in a buffer. `shift` moves the next onto a stack; `left` makes it the head of the word on
top of the stack, and `right` makes the word below that the head. Either pops the top.

Source: Kuhlmann, Gómez-Rodríguez and Satta (2011) for the transitions; Goldberg and Nivre,
Training Deterministic Parsers with Non-Deterministic Oracles (2013), for the reference.
"""

import random
import sys
from pathlib import Path

from regretless import Decoder, Search

Sentence = list[tuple[str, str]]
"""Each word with its part of speech."""
Heads = list[int]
"""For each word, the position of its head. The root's is the length of the sentence."""


def parse(search: Search, sentence: Sentence, truth: Heads | None = None) -> Heads:
    root = len(sentence)
    heads, stack, front = [-1] * root, [], 0
    while stack or front < root:
        actions = ["shift"] if front < root else []
        actions += ["left"] if stack and (front < root or len(stack) == 1) else []
        actions += ["right"] if len(stack) > 1 else []
        best = min(actions, key=lambda a: arcs_lost(a, stack, front, truth)) if truth else None
        action = search.predict(features(sentence, stack, front, heads), actions, best)
        if action == "shift":
            stack.append(front)
            front += 1
        else:
            word = stack.pop()
            heads[word] = front if action == "left" else stack[-1]
    if truth:
        search.loss(sum(head != true for head, true in zip(heads, truth)))
    return heads


def features(sentence: Sentence, stack: list[int], front: int, heads: Heads) -> dict[str, str]:
    below, top = (sentence[at] if at >= 0 else ("", "") for at in [-1, -1, *stack][-2:])
    first, second = [*sentence[front : front + 2], ("", ""), ("", "")][:2]
    leftmost = sentence[heads.index(front)][0] if front in heads else ""
    return {
        "top": top[0],
        "first": first[0],
        "below, top": f"{below[1]}/{top[1]}",
        "top, first": f"{top[1]}/{first[1]}",
        "below, top, first": f"{below[1]}/{top[1]}/{first[1]}",
        "top, first, second": f"{top[1]}/{first[1]}/{second[1]}",
        "top, first word": f"{top[1]}/{first[0]}",
        "top word, first": f"{top[0]}/{first[1]}",
        "top, first's leftmost dependent": f"{top[1]}/{leftmost}",
    }


def arcs_lost(action: str, stack: list[int], front: int, truth: Heads) -> int:
    """How many true arcs that are still within reach an action gives up."""
    if action == "shift":
        return (truth[front] in stack[:-1]) + sum(truth[word] == front for word in stack)
    top = stack[-1]
    head = front if action == "left" else stack[-2]
    had_a_chance = truth[top] >= front or truth[top] in stack[-2:-1]
    return (had_a_chance and truth[top] != head) + truth[front:].count(top)


def toy_treebank(count: int, seed: int) -> list[tuple[Sentence, Heads]]:
    """Sentences such as "the old cat saw a dog of the farm with a lens".

    A phrase with "of" belongs to the noun before it, and one with "with" to the verb.
    """
    rng = random.Random(seed)

    def make() -> tuple[Sentence, Heads]:
        sentence: Sentence = []
        heads: Heads = []

        def phrase(head: int, *before: tuple[str, str]) -> int:
            words = [*before, (rng.choice(["the", "a"]), "DET")]
            words += [(rng.choice(["old", "red"]), "ADJ") for _ in range(rng.randrange(2))]
            noun = len(sentence) + len(words)
            sentence.extend([*words, (rng.choice(["cat", "dog", "farm", "lens"]), "NOUN")])
            heads.extend([noun] * len(words) + [head])
            return noun

        subject = phrase(0)
        heads[subject] = verb = len(sentence)
        sentence.append((rng.choice(["saw", "chased"]), "VERB"))
        heads.append(0)
        noun = phrase(verb)
        if rng.random() < 0.5:
            phrase(noun, ("of", "ADP"))
        if rng.random() < 0.5:
            phrase(verb, ("with", "ADP"))
        heads[verb] = len(sentence)
        return sentence, heads

    return [make() for _ in range(count)]


def read_conllu(path: str) -> list[tuple[Sentence, Heads]]:
    treebank = []
    for block in Path(path).read_text(encoding="utf-8").split("\n\n"):
        rows = [row for line in block.split("\n") if (row := line.split("\t"))[0].isdigit()]
        if rows:
            heads = [(int(row[6]) - 1) % (len(rows) + 1) for row in rows]
            treebank.append(([(row[1].lower(), row[3]) for row in rows], heads))
    return treebank


def main(paths: list[str]) -> None:
    train, test = map(read_conllu, paths) if paths else (toy_treebank(60, 0), toy_treebank(100, 1))
    parser = Decoder(parse)
    for sentence, heads in train:
        parser.learn(sentence, heads)
    right = [a == b for sentence, heads in test for a, b in zip(parser.predict(sentence), heads)]
    print(f"words with the right head: {sum(right) / len(right):.1%}")


if __name__ == "__main__":
    main(sys.argv[1:])

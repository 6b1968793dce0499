"""The engine against a plain create_chat_completion loop: same model, prompts and threads.

python -m tests.benchmarks.llm_speed [MODEL]
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template

from icdesk.db.store import Store
from icdesk.engine.models.llm import build, locate
from icdesk.engine.models.llm.chat import LETTERS, Prompt
from icdesk.engine.models.llm.client import open_llm
from tests import tiny_gguf

CONDITIONS = (
    "Ulcer",
    "Abscess",
    "Stricture",
    "Fistula",
    "Polyp",
    "Perforation",
    "Cyst",
    "Bleeding",
)
SITES = ("stomach", "duodenum", "oesophagus", "rectum")
TITLES = [f"{condition} of {site}" for condition in CONDITIONS for site in SITES]
KINDS = ("Acute {}", "Chronic {}", "{} with obstruction", "Other {}", "{}, unspecified")


def shipped(name, **fields):
    text = files("icdesk.engine.crosswalks.propose").joinpath(f"prompts/{name}.txt").read_text()
    system, _, user = text.partition("---\n")
    return Prompt(system.strip(), Template(user.strip()).substitute(fields))


def question(title):
    options = (f"{LETTERS[at]}. {kind.format(title.lower())}" for at, kind in enumerate(KINDS))
    return shipped("choose", title=title, options="\n".join(options))


def loop(plain, prompts, max_tokens, keeps_prefix=True):
    texts = []
    # The engine, too, has to read the rules once.
    plain.reset()
    for prompt in prompts:
        if not keeps_prefix:
            plain.reset()
        messages = [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": prompt.user},
        ]
        reply = plain.create_chat_completion(messages, max_tokens=max_tokens, temperature=0)
        texts.append(reply["choices"][0]["message"]["content"].strip())
    return texts


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def measure(llm, plain, max_tokens):
    """For each row of the table: the loop's seconds and the engine's."""
    descriptions = [shipped("describe", title=title) for title in TITLES]
    questions = [question(title) for title in TITLES[::2]]
    writing, answers = timed(partial(llm.generate, descriptions, max_tokens))
    looping, texts = timed(partial(loop, plain, descriptions, max_tokens))
    same = sum(answer.text == text for answer, text in zip(answers, texts, strict=True))
    print(f"{same} of {len(texts)} descriptions are the same text on both sides")
    choosing, _ = timed(partial(llm.choose, questions, [len(KINDS)] * len(questions)))
    rows = {"descriptions": (looping, writing)}
    for name, settings in {
        "choice, loop answers in up to 32 tokens": (32,),
        "choice, loop cut to 1 token": (1,),
        "choice, loop cut to 1 token and rereading the rules": (1, False),
    }.items():
        rows[name] = timed(partial(loop, plain, questions, *settings))[0], choosing
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="Default: the 135M test model.")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--tokens", type=int, default=64, help="The length of a description.")
    options = parser.parse_args()
    path = str(locate.model_path(options.model) if options.model else tiny_gguf.converted())
    threads = dict.fromkeys(("n_threads", "n_threads_batch"), build.threads())
    plain = build.library().Llama(path, n_ctx=1024, n_gpu_layers=-1, verbose=False, **threads)
    rounds = []
    with closing(plain):
        for _ in range(options.rounds):
            with (
                tempfile.TemporaryDirectory() as folder,
                Store(Path(folder) / "speed.db", create=True) as store,
                open_llm(path, store) as llm,
            ):
                # Neither side is timed while it loads.
                llm.generate([Prompt("", "Hello")], 1)
                loop(plain, [Prompt("", "Hello")], 1)
                rounds.append(measure(llm, plain, options.tokens))
    print(f"{llm.name}, {build.threads()} threads. {llm.report}")
    print("| task | loop, s | engine, s | times as fast |\n| --- | --- | --- | --- |")
    for name in rounds[0]:
        slow, fast = map(statistics.median, zip(*(rows[name] for rows in rounds), strict=True))
        print(f"| {name} | {slow:.1f} | {fast:.1f} | {slow / fast:.2f} |")


if __name__ == "__main__":
    main()

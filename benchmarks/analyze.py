"""Time `analyze` beside the papers' pipeline: a BERT-base classifier, then a DistilBERT tagger.

All run on one thread and on the same distinct posts, in turns, so that they share the machine's
moods. The papers' models get untrained heads, which cost as much as trained ones.
"""

import argparse
import json
import statistics
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random

from more_itertools import divide

from benchmarks.corpora import MEDICAL, texts_in
from benchmarks.processes import run_python

CLASSIFIER, TAGGER = "google-bert/bert-base-uncased", "distilbert/distilbert-base-uncased"
BATCH_TOKENS = 512
TURNS = 4
# The slower a pipeline, the fewer of the posts it gets, with the same mix of lengths.
MODELS = "default", "fast", "accurate"
THINNING = {
    "default": 1,
    "fast": 1,
    "accurate": 2,
    "papers' pipeline, fp32": 16,
    "the same, int8 on ONNX Runtime": 4,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a quarter of the tweets, alone")
    parser.add_argument("--memory", type=int, metavar="POSTS", help="only peak memory, on so many")
    arguments = parser.parse_args()
    tweets = distinct(*MEDICAL)
    if arguments.memory:
        return print_command_costs(tweets, arguments.memory)

    # First, while this process is small: a child's peak memory is never less than its parent's.
    print_command_costs(tweets, 1_000 if arguments.quick else 10_000)
    pipelines = dict(
        zip(THINNING, (*map(sidewatch, MODELS), papers_fp32(), papers_int8()), strict=True)
    )
    print_latency(pipelines["default"], tweets[-300:])
    for pipeline in pipelines.values():
        pipeline(tweets[-2:])
    print_rates("Tweets", pipelines, tweets[: 768 if arguments.quick else 3_072])
    if not arguments.quick:
        reddit = distinct("antidepressant_reddit", "ozempic_reddit")
        print_rates("Reddit posts", pipelines, reddit[:1_024])
    print("\nOn tweets, the targets are 30 times fp32 for `default` and 60 for `fast`.")
    return None


def distinct(*names):
    texts = list(dict.fromkeys(texts_in(*names)))
    Random(0).shuffle(texts)
    return texts


def print_command_costs(tweets, count):
    command = "-m", "sidewatch", "analyze", "--format=jsonl"
    with tempfile.TemporaryDirectory() as folder:
        one, many = Path(folder, "one.jsonl"), Path(folder, "many.jsonl")
        one.write_text(json.dumps({"text": "day 3 on seroquil and im wide awake at 4am again"}))
        first = min((run_python(*command, one) for _ in range(3)), key=lambda run: run.wall)
        print(f"First result: {first.wall:.2f} s ({first.cpu:.2f} CPU s; the target is 1.5)")
        with many.open("w") as file:
            for number, text in enumerate(islice(cycle(tweets), count)):
                print(json.dumps({"text": f"{text} {number}"}), file=file)
        run = run_python(*command, many)
    assert run.output.count("\n") == count
    print(
        f"`analyze` on {count:,} tweets: {count / run.wall:,.0f} a second on every core, "
        f"{run.megabytes:.0f} MB in its largest process (the target is 500)"
    )


def print_latency(analyze, texts):
    analyze(texts[:100])
    times = [1000 * cpu_seconds(analyze, [text]) for text in texts[100:]]
    middle, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"One warm tweet: median {middle:.1f} ms, 95% within {slow:.1f} ms (the target is 10)")


def print_rates(title, pipelines, texts):
    posts, seconds = dict.fromkeys(pipelines, 0), dict.fromkeys(pipelines, 0.0)
    for turn in divide(TURNS, texts):
        turn = sorted(turn, key=len)
        for name, pipeline in pipelines.items():
            some = turn[THINNING[name] // 2 :: THINNING[name]]
            posts[name] += len(some)
            seconds[name] += cpu_seconds(pipeline, some)
    rates = {name: posts[name] / seconds[name] for name in pipelines}
    *_, fp32, int8 = rates.values()
    print(f"\n{title:32}{'posts':>7}{'a CPU second':>14}{'times fp32':>12}{'times int8':>12}")
    for name, rate in rates.items():
        print(f"{name:32}{posts[name]:7,}{rate:14,.1f}{rate / fp32:12.1f}{rate / int8:12.1f}")


def cpu_seconds(pipeline, texts):
    start = time.process_time()
    pipeline(texts)
    return time.process_time() - start


def sidewatch(model):
    from sidewatch.models.loading import load_model
    from sidewatch.settings import Settings

    return load_model(Settings.load(model=model, device="cpu")).analyze


def papers_fp32():
    import torch
    import transformers as hf

    torch.set_num_threads(1)
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()

    def stage(name, kind):
        model = kind.from_pretrained(name).eval()
        return name, lambda ids, real: model(torch.from_numpy(ids), torch.from_numpy(real)).logits

    return torch.inference_mode()(
        in_turn(
            stage(CLASSIFIER, hf.AutoModelForSequenceClassification),
            stage(TAGGER, hf.AutoModelForTokenClassification),
        )
    )


def papers_int8():
    """Exported as Sidewatch's own model is, with fused operators, and spared the padding mask."""
    import onnxruntime

    from sidewatch.models.encoder import TokenScorer
    from sidewatch.models.pretrained import read_pretrained
    from sidewatch.training.export import export

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    def stage(name):
        shape, weights, _ = read_pretrained(name, positions=512, outputs=11)
        scorer = TokenScorer(shape)
        scorer.load_state_dict(weights, strict=False)
        with tempfile.TemporaryDirectory() as folder:
            export(scorer, graph := Path(folder, "model.onnx"))
            session = onnxruntime.InferenceSession(graph, options)
        return name, lambda ids, _: session.run(None, {"tokens": ids.astype("int32")})[0]

    return in_turn(stage(CLASSIFIER), stage(TAGGER))


def in_turn(*stages):
    from transformers import AutoTokenizer

    from sidewatch.models.batching import by_length, padded

    stages = [(AutoTokenizer.from_pretrained(name), forward) for name, forward in stages]

    def pipeline(texts):
        for tokenizer, forward in stages:
            tokens = tokenizer(texts, truncation=True)["input_ids"]
            for batch in by_length(tokens, len, BATCH_TOKENS):
                forward(*padded(batch)).argmax(-1)

    return pipeline


if __name__ == "__main__":
    main()

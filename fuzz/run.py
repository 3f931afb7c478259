"""Fuzzes one group of parsers for some CPU time, going on after each finding. See README.md."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))
from samples import GROUPS, NASTY_WORDS, save  # noqa: E402

LIMITS = ["-max_len=8192", "-rss_limit_mb=1024", "-timeout=20", "-report_slow_units=2", "-print_final_stats=1"]


def dictionary(sources: list[Path]) -> str:
    """The short string literals of the parsers, and numbers at the edges of their types."""
    words = {word for path in sources for word in re.findall(rb'"([\w .#:/@-]{2,24})"', path.read_bytes())}
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words | set(NASTY_WORDS))


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=Path, help="the binary that `cargo build --release` makes in this folder")
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time")
    parser.add_argument("--work", type=Path, default=HERE / "target", help="where the corpus and the findings are kept")
    options = parser.parse_args()
    corpus, findings = (options.work / name / options.group for name in ("corpus", "findings"))
    findings.mkdir(parents=True, exist_ok=True)
    crate = "results/src" if options.group in ("tables", "results") else "io/src"
    words = save(options.work / "dictionary", dictionary(list((HERE.parent / "crates" / crate).rglob("*.rs"))))
    with tempfile.TemporaryDirectory() as folder:
        samples = list(GROUPS[options.group](Path(folder)))
        sound = [sample.file.read_bytes() for sample in samples]
        for choice, content in enumerate(sound):
            save(corpus / f"sample{choice}", bytes([choice]) + content)
        listed = "".join(f"{sample.reader}\t{sample.opened}\t{sample.file}\n" for sample in samples)
        start, runs = cpu_seconds(), 0
        while (left := 60 * options.minutes - (cpu_seconds() - start)) > 0:
            flags = [*LIMITS, f"-dict={words}", f"-artifact_prefix={findings}/", f"-max_total_time={int(left) + 1}"]
            environment = os.environ | {"MVSKIT_SAMPLES": listed}
            done = subprocess.run([options.fuzzer, corpus, *flags], env=environment, capture_output=True)
            log = done.stderr.decode(errors="replace")
            runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", log)))
            for line in re.findall(r"panicked at .*\n.*|memory allocation.*|ERROR: .*|Test unit written.*", log):
                print(line[:400], flush=True)
            if "INITED" not in log:
                sys.exit(f"the fuzzer did not get through its corpus:\n{log[-2000:]}")
            for sample, content in zip(samples, sound, strict=True):
                sample.file.write_bytes(content)
        edges = re.findall(r"cov: (\d+)", log)[-1]
        print(f"{options.group}: {runs} inputs, {edges} edges, {(cpu_seconds() - start) / 60:.1f} CPU-minutes")


if __name__ == "__main__":
    main()

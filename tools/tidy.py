"""Usage: tools/tidy.py BUILD [PATTERN]...

Runs clang-tidy on a build's sources, or on those whose path matches a pattern. A kernel is checked for one instruction
set alone, and the slow static analyser is kept to the code where its findings matter: what takes and frees memory.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UNANALYSED = re.compile(r"^tests/|/kernels/")
# A tenth of the default, which spends most of its time on a few functions with many loops.
ANALYSER_BUDGET = [f"--extra-arg={word}" for word in ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=20000")]


def main() -> None:
    build, *patterns = sys.argv[1:]
    commands = {}
    for entry in json.loads((Path(build) / "compile_commands.json").read_text()):
        name = os.path.relpath(entry["file"], ROOT)
        wanted = not name.startswith(("..", "build/")) and re.search("|".join(patterns), name)
        preferred = name not in commands or "LT_COMPILE_AVX2" in entry["command"]
        if wanted and preferred and "CLI_FOR_GGML" not in entry["command"]:
            commands[name] = entry

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        (Path(folder) / "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def passes(name: str) -> bool:
            command = ["clang-tidy-14", "--quiet", "-p", folder, "--extra-arg=-Wno-unknown-warning-option", name]
            command += ["--checks=-clang-analyzer-*"] if UNANALYSED.search(name) else ANALYSER_BUDGET
            result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
            if result.returncode:
                print(result.stdout or result.stderr, end="", flush=True)
            return result.returncode == 0

        results = list(pool.map(passes, commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    sys.exit(not results or not all(results))


if __name__ == "__main__":
    main()

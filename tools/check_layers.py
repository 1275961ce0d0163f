"""Checks that includes point one way: each folder of src/ includes only itself and the layers before it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = ["base", "math", "quant", "core", "plan", "ops", "run", "cpu", "vulkan", "gguf", "train", "umap"]
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def faults_of(path: Path) -> list[str]:
    parts = path.relative_to(ROOT).parts
    if parts[0] == "src" and parts[1] not in LAYERS:
        return [f"{'/'.join(parts)} lies in no layer"]
    allowed = LAYERS[: LAYERS.index(parts[1]) + 1] if parts[0] == "src" else []
    faults = []
    for included in INCLUDE.findall(path.read_text()):
        target = (path.parent / included).resolve() if included.startswith("..") else ROOT / "src" / included
        layer = target.relative_to(ROOT).parts[1]
        if layer in LAYERS and layer not in allowed:
            faults.append(f"{'/'.join(parts)} must not include {included}")
    return faults


def main() -> None:
    paths = [path for folder in ("src", "include", "examples") for path in sorted((ROOT / folder).rglob("*.*"))]
    faults = [fault for path in paths if path.suffix in {".c", ".h", ".comp", ".glsl"} for fault in faults_of(path)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

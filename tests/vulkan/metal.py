"""Usage: metal.py SPIRV_CROSS SHADER_FOLDER

Translates every plain shader to Metal, as MoltenVK does on an Apple GPU.
"""

import re
import struct
import subprocess
import sys
from pathlib import Path

translator, folder = sys.argv[1], Path(sys.argv[2])
names = re.findall(r'#include "(\w+)\.inc"', (folder / "shader_table.c").read_text())
plain = [name for name in names if not name.endswith("_coopmat")]
failures = 0
for name in plain:
    words = [int(word, 16) for word in re.findall(r"0x\w+", (folder / f"{name}.inc").read_text())]
    result = subprocess.run(
        [translator, "--msl", "--msl-version", "30000", "-"],
        input=struct.pack(f"={len(words)}I", *words),
        capture_output=True,
    )
    if result.returncode != 0 or b"kernel void main0" not in result.stdout:
        failures += 1
        print(f"{name}: {result.stderr.decode().strip()}")
print(f"{len(plain) - failures} of {len(plain)} shaders translate to Metal")
sys.exit(failures > 0 or not plain)

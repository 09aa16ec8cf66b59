"""The build backend that pip runs: CMake builds libloka, and this zips it with the package.

It needs only the standard library, so installing fetches nothing.
"""

import base64
import hashlib
import os
import re
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"project\(loka VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
METADATA = f"""Metadata-Version: 2.1
Name: loka
Version: {VERSION}
Summary: Calls, watches and joins a Loka world
Requires-Python: >=3.9
"""
SOURCES = ["CMakeLists.txt", "LICENSE", "pyproject.toml", "cmake", "components", "include", "lib",
           "proto", "python"]


def _build_package() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as build:
        subprocess.run(["cmake", "-S", str(ROOT), "-B", build, "-DLOKA_PROGRAMS=OFF",
                        "-DBUILD_TESTING=OFF", "-DCMAKE_BUILD_TYPE=Release"], check=True)
        subprocess.run(["cmake", "--build", build, "--target", "loka_python",
                        "--parallel", str(os.cpu_count() or 1)], check=True)
        return {f"loka/{path.name}": path.read_bytes()
                for path in sorted(Path(build, "python", "loka").iterdir())}


def _record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    tag = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info, name = f"loka-{VERSION}.dist-info", f"loka-{VERSION}-{tag}.whl"
    files = _build_package()
    files[f"{info}/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    files[f"{info}/METADATA"] = METADATA.encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = "".join(_record(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()
    with zipfile.ZipFile(Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"loka-{VERSION}"
    with tarfile.open(Path(sdist_directory, f"{name}.tar.gz"), "w:gz") as archive:
        for source in SOURCES:
            archive.add(ROOT / source, f"{name}/{source}")
        with tempfile.NamedTemporaryFile("w") as metadata:
            print(METADATA, end="", file=metadata, flush=True)
            archive.add(metadata.name, f"{name}/PKG-INFO")
    return f"{name}.tar.gz"

"""Prepares an unpacked wheel, and private copies of its libraries, for auditwheel to put together.

The drop-in is loaded into a Python process that may already have another libstdc++, protobuf,
Abseil or OpenSSL. auditwheel leaves libstdc++ to the system, where it is too old for conda-forge's
libraries. And it renames only files, whereas the dynamic loader binds each symbol to the first
definition of its name in any global library. So every symbol of the copies gets a name of its own.

It runs in the conda environment that the wheel was built in.
"""

import json
import shutil
import struct
import subprocess
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

# Exceptions pass through the one unwinder of the process, and any system's is new enough.
LEFT_TO_THE_SYSTEM = {"libgcc_s.so.1"}
LINKER_SYMBOLS = {"_init", "_fini", "_edata", "_end", "__bss_start"}
# Symbol versions that auditwheel takes for demands on the system, whichever file provides them.
SYSTEM_VERSIONS = ("CXXABI_", "GLIBCXX_", "ZLIB_")
# Packages whose code is compiled in from headers.
HEADER_PACKAGES = {"cli11", "libboost-headers", "nlohmann_json", "tomlplusplus", "xxhash"}
# `sparsefeed nnue-install` makes this link beside its link to a drop-in.
DROP_IN_RPATH = "$ORIGIN/sparsefeed-libraries.link"


def needed_by(file: Path) -> list[str]:
    with file.open("rb") as stream:
        dynamic = ELFFile(stream).get_section_by_name(".dynamic")
        return [tag.needed for tag in dynamic.iter_tags("DT_NEEDED")]


def libraries_of(binaries: Iterable[Path], folder: Path) -> dict[str, Path]:
    """The libraries in the folder that the binaries need, directly or not, by soname."""
    found: dict[str, Path] = {}
    pending = list(binaries)
    while pending:
        for soname in set(needed_by(pending.pop())) - found.keys() - LEFT_TO_THE_SYSTEM:
            if (folder / soname).exists():
                found[soname] = (folder / soname).resolve()
                pending.append(found[soname])
    return found


def symbols_of(library: Path) -> set[str]:
    with library.open("rb") as stream:
        symbols = ELFFile(stream).get_section_by_name(".dynsym").iter_symbols()
        defined = {each.name for each in symbols if isinstance(each["st_shndx"], int)}
    return defined - LINKER_SYMBOLS - {""}


def rename_versions(file: Path) -> None:
    """Puts the names of SYSTEM_VERSIONS in lower case, which moves nothing in the file."""
    data = bytearray(file.read_bytes())

    def replace(section: Any, old: bytes, new: bytes) -> None:
        span = slice(section["sh_offset"], section["sh_offset"] + section["sh_size"])
        data[span] = data[span].replace(old, new)

    def hash_of(name: str) -> bytes:
        return struct.pack("<I", ELFHashTable.elf_hash(name))

    with file.open("rb") as stream:
        elf = ELFFile(stream)
        strings = elf.get_section_by_name(".dynstr")
        for table in [*elf.iter_sections("SHT_GNU_verdef"), *elf.iter_sections("SHT_GNU_verneed")]:
            for name in {entry.name for _, entries in table.iter_versions() for entry in entries}:
                if name.startswith(SYSTEM_VERSIONS):
                    replace(strings, f"{name}\0".encode(), f"{name.lower()}\0".encode())
                    replace(table, hash_of(name), hash_of(name.lower()))
    file.write_bytes(data)


def forget_prefix(file: Path, prefix: Path) -> None:
    """OpenSSL would read settings there, and on another machine the folder may be anyone's."""
    built_in = bytes(prefix)
    file.write_bytes(file.read_bytes().replace(built_in, b"/dev/null".ljust(len(built_in), b"/")))


def private_name(soname: str) -> str:
    return soname.replace(".so", "-sparsefeed.so", 1)


def patchelf(file: Path, *arguments: str) -> None:
    subprocess.run(["patchelf", *arguments, file], check=True)


def isolate(binaries: Collection[Path], libraries: dict[str, Path], folder: Path) -> None:
    """Copies the libraries into the folder, and binds the binaries to those copies alone."""
    folder.mkdir()
    copies = [folder / private_name(soname) for soname in libraries]
    for library, copy in zip(libraries.values(), copies, strict=True):
        subprocess.run(["x86_64-conda-linux-gnu-strip", "-o", copy, library], check=True)
    symbols = {name for copy in copies for name in symbols_of(copy)}
    with NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} sparsefeed.{name}\n" for name in sorted(symbols))
        renames.flush()
        for file in [*binaries, *copies]:
            forget_prefix(file, Path(sys.prefix))
            rename_versions(file)
            patchelf(file, "--rename-dynamic-symbols", renames.name)
            changes = ["--set-soname", file.name] if file in copies else []
            for soname in libraries.keys() & needed_by(file):
                changes += ["--replace-needed", soname, private_name(soname)]
            patchelf(file, "--remove-rpath", *changes)


def copy_licences(libraries: Iterable[Path], prefix: Path, folder: Path) -> None:
    """A folder for each conda package that has code in the wheel, and a list of them."""
    records = [json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json")]
    packages = {record["name"]: record for record in records}
    owners = {prefix / file: record["name"] for record in records for file in record["files"]}
    lines = ["This wheel has code of these conda-forge packages, whose recipes name the sources.\n"]
    for name in sorted({owners[library] for library in libraries} | HEADER_PACKAGES):
        package = packages[name]
        if licences_of(package).is_dir():
            shutil.copytree(licences_of(package), folder / name)
        elif "GCC-exception" in package["license"]:
            # GCC's packages have the exception, but not the licence that it is an exception to.
            (folder / name).mkdir(parents=True)
            shutil.copy(prefix / "share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION", folder / name)
            shutil.copy(licences_of(packages["binutils_impl_linux-64"]) / "COPYING3", folder / name)
        else:
            sys.exit(
                f"{licences_of(package)}: no licence of {name} there "
                f"(if conda's cache was cleaned, remove {prefix} and run again)"
            )
        lines.append(f"{name} {package['version']} {package['build']}: {package['license']}")
    (folder / "README").write_text("\n".join(lines) + "\n")


def licences_of(package: dict[str, Any]) -> Path:
    return Path(package["extracted_package_dir"]) / "info/licenses"


def main(wheel: Path, folder: Path) -> None:
    prefix = Path(sys.prefix).resolve()
    drop_ins = list(wheel.glob("sparsefeed_program/lib/sparsefeed/*/*.so"))
    binaries = [wheel / "sparsefeed_program/bin/sparsefeed", *drop_ins]
    libraries = libraries_of(binaries, prefix / "lib")
    (metadata,) = wheel.glob("*.dist-info")
    copy_licences(libraries.values(), prefix, metadata / "licenses")
    isolate(binaries, libraries, folder)
    for drop_in in drop_ins:
        patchelf(drop_in, "--set-rpath", DROP_IN_RPATH)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

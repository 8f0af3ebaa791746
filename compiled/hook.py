"""The optional compiled build: mypyc turns the walkers and the linker into a C extension.

The wheel keeps their source too, and Python prefers the extension.
"""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from mypyc.build import mypycify
from setuptools import Distribution, Extension
from setuptools.command.build_ext import build_ext

FIELDS = Path(__file__).absolute().with_name("fields.h")
MYPY_OPTIONS = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]


class Mypyc(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("An editable install cannot be compiled, as it would not see your edits.")
        self.scratch = Path(mkdtemp(prefix="sleuth-build-"))
        shutil.copytree(Path(self.root, "agent", "sleuth"), self.scratch / "sleuth")
        with chdir(self.scratch):
            modules = sorted(self._files("compile") - self._files("interpret"))
            extensions = mypycify(
                [*MYPY_OPTIONS, *modules],
                group_name="sleuth_compiled",
                multi_file=True,
                opt_level=os.environ.get("MYPYC_OPT_LEVEL", "2"),
                debug_level="0",
            )
            if sys.platform != "win32":  # Microsoft's compiler lacks what the header uses
                library = extensions[0]  # the rest are stubs that load it
                library.extra_compile_args = [*library.extra_compile_args, "-include", str(FIELDS)]
            command = ParallelBuild(Distribution({"ext_modules": extensions}))
            command.build_lib, command.parallel = "built", os.cpu_count()
            command.ensure_finalized()
            command.run()
        built = self.scratch / "built"
        for path in filter(Path.is_file, built.rglob("*")):
            build_data["force_include"][str(path)] = path.relative_to(built).as_posix()
        build_data |= {"pure_python": False, "infer_tag": True}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.scratch)

    def _files(self, key: str) -> set[str]:
        return {str(path) for pattern in self.config[key] for path in Path("sleuth").glob(pattern)}


class ParallelBuild(build_ext):
    """Setuptools would compile the many files of one extension on one core."""

    def build_extension(self, extension: Extension) -> None:
        first, *rest = map(str, extension.sources)
        compile_some = partial(
            self.compiler.compile,
            output_dir=self.build_temp,
            include_dirs=extension.include_dirs,
            extra_postargs=extension.extra_compile_args,
        )
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            objects = threads.map(compile_some, [[source] for source in rest])
            extension.sources, extension.extra_objects = [first], [path for [path] in objects]
        super().build_extension(extension)

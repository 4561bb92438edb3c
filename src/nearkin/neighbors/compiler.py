"""Numba, set up the same way for every kernel.

Python raises `KeyboardInterrupt` in whatever Python code the main thread runs next, and Numba does
not expect one in the Python code that it runs itself. Two rules keep Ctrl-C out of there:

- A kernel that Python calls takes only arrays, numbers and tuples of those, and returns only
  numbers. To return an array or a named tuple, or to take a `Generator`, Numba calls Python and
  then uses the result unchecked, which after Ctrl-C is a null pointer.
- Kernels are compiled and loaded on another thread, since LLVM's callbacks swallow exceptions.
"""

import contextlib
import gc
import hashlib
import logging
import pickle
import re
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, codegen, compiler, serialize
from numpy.typing import NDArray

from nearkin.interrupts import shielded

Function = TypeVar("Function", bound=Callable[..., Any])
# These options and classes are private to Numba, so pyproject.toml caps its version.
_jit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)
_FunctionCache: Any = caching.FunctionCache
_CodeLibrary: Any = codegen.JITCodeLibrary
_Compiler: Any = compiler.Compiler
_PACKAGE = Path(__file__).parents[1]


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk where possible."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """Compile a kernel that allocates no arrays, without Numba's reference counting."""
    return _cached(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile a small helper that allocates no arrays into the kernels that call it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, _jit(pipeline_class=_HelperPipeline, **options)(function))


def reordered(function: Function) -> Function:
    """Compile a helper with fast-math, so that its sums vectorise. It is never exact."""
    return cast(Function, _jit(fastmath=True, no_cpython_wrapper=True)(function))


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only C-ordered view, so that a kernel is compiled once for any user's array."""
    values = np.ascontiguousarray(values).view()
    values.flags.writeable = False
    return values


def _cached(function: Function, **options: bool) -> Function:
    # Numba notices a change to a kernel's own file, but not to the files that it calls into.
    function.__qualname__ += "_" + _fingerprint(Path(function.__code__.co_filename))
    compiled = _jit(nogil=True, **options)(function)
    compiled._compile_for_args = partial(shielded, _without_gc, compiled._compile_for_args)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # no folder can be written
        _announce()
    return cast(Function, compiled)


def _without_gc(compile_kernel: Callable[..., Any], *arguments: Any) -> Any:
    """Numba makes millions of small objects, which the garbage collector would scan many times."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return compile_kernel(*arguments)
    finally:
        if was_enabled:
            gc.enable()


class _HelperLibrary(_CodeLibrary):  # type: ignore[misc]
    """A helper is only ever inlined, so it need not be turned into machine code of its own."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._shared_module = self._get_module_for_linking().clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _HelperPipeline(_Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _CheckedFile:
    """Numba's cache file with a checksum, since damaged machine code would load and then crash."""

    def __init__(self, file: Any) -> None:
        self._file, self.flush = file, file.flush

    def save(self, key: Any, data: Any) -> None:
        self._file.save(key, zlib.compress(serialize.dumps(data), level=0))

    def load(self, key: Any) -> Any:
        stored = self._file.load(key)
        return stored and pickle.loads(zlib.decompress(stored))


class _Cache(_FunctionCache):  # type: ignore[misc]
    """Numba's cache, but a damaged or unwritable file only causes a new compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFile(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            stored = super().load_overload(sig, target_context)
        except Exception:  # A damaged pickle may raise anything.
            stored = None
            with contextlib.suppress(OSError):
                self.flush()
        if stored is None:
            _announce()
        return stored

    def save_overload(self, sig: Any, data: Any) -> None:
        # Neither a full disk nor a damaged index that cannot be replaced may stop the job.
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


@cache
def _announce() -> None:
    logging.getLogger("nearkin").warning(
        "nearkin is compiling its kernels for this machine, which takes some seconds on first use."
    )


@cache
def _fingerprint(file: Path) -> str:
    """Hash a file and the modules of `neighbors` that it imports, however indirectly."""
    source = file.read_text(encoding="utf-8")
    imported = re.findall(r"^from nearkin\.(neighbors\.[\w.]+) import", source, re.M)
    parts = [_fingerprint(_PACKAGE / f"{module.replace('.', '/')}.py") for module in imported]
    return hashlib.sha256("".join([source, *parts]).encode()).hexdigest()[:12]

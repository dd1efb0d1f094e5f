"""Builds the per-pixel kernels. Everything else is in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup

setup(
    ext_modules=[
        Extension(
            "kquant.engine.kernels",
            ["kquant/engine/kernels.pyx"],
            depends=sorted(glob("kquant/engine/loops/*.h")),
            # Without fused multiply-add, every instruction set gives the same bytes.
            extra_compile_args=[
                "-O3",
                "-g0",
                "-ffp-contract=off",
                "-fno-wrapv",
                "-fno-trapping-math",
                "-Wno-psabi",
            ],
        ),
        Extension(
            "kquant.formats.loops",
            ["kquant/formats/loops.pyx"],
            depends=sorted(glob("kquant/formats/*.pxi")),
            extra_compile_args=["-O3", "-g0"],
        ),
    ]
)

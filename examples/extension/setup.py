"""A C++ extension in the usual flat layout: the package's folder lies beside this file."""

from setuptools import setup  # type: ignore[import-untyped]
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name="myext",
    version="1.0",
    packages=["myext"],
    # With -g1, findings name the line.
    ext_modules=[CppExtension("myext._C", ["myext/csrc/ops.cpp"], extra_compile_args=["-O1", "-g1"])],
    cmdclass={"build_ext": BuildExtension},
)

// Kernels name this type in templates. Nothing here computes with it, and CuPy's is slow to build.
#pragma once

template <class T> struct complex;
namespace thrust { using ::complex; }

# frozen_string_literal: true

module Bench
  # The user's kernels that the sweep times. CuPy's are in workers/peers.py.
  module Kernels
    DISTANCE = Gpuarr::ElementwiseKernel.new("T x, T y", "T z", "z = (x - y) * (x - y);")
    POWER = Gpuarr::ReductionKernel.new("T x", "T y", map: "x * x", combine: "a + b", identity: "0")
  end
end

# frozen_string_literal: true

module Bench
  # The sweep's Fourier transforms and user's kernels, in the forms of SweepMethods.
  module SweepTransforms
    INEXACT = {
      "XM::FFT.fft(a, axis: AXIS)" => "xp.fft.fft(a, None, AXIS)", "XM::FFT.fft2(a)" => "xp.fft.fft2(a)",
      "XM::FFT.ifft(a, axis: AXIS)" => "xp.fft.ifft(a, None, AXIS)", "XM::FFT.fftshift(a)" => "xp.fft.fftshift(a)"
    }.freeze
    FLOATS = {
      "XM::FFT.rfft(a, axis: AXIS)" => "xp.fft.rfft(a, None, AXIS)", "XM::FFT.rfft2(a)" => "xp.fft.rfft2(a)"
    }.freeze
    COMPLEX = {
      "XM::FFT.irfft(a, n: a.shape[AXIS], axis: AXIS)" => "xp.fft.irfft(a, a.shape[AXIS], AXIS)",
      "XM::FFT.irfft2(a, s: a.shape)" => "xp.fft.irfft2(a, a.shape)"
    }.freeze
    KERNELS = {
      "Bench::Kernels::DISTANCE.call(a, b)" => "lib.distance(a, b)", "Bench::Kernels::POWER.call(a)" => "lib.power(a)",
      "Bench::Kernels::POWER.call(a, axis: AXIS)" => "lib.power(a, axis=AXIS)"
    }.freeze

    # As SweepMethods.for gives them.
    def self.for(dtype, on_gpu)
      by_kind = { %w[SFloat DFloat] => FLOATS, SweepMethods::COMPLEX => COMPLEX }
      transforms = by_kind.select { |dtypes, _| dtypes.include?(dtype) }.values.flat_map { [*INEXACT, *_1] }
      transforms.map { |ruby, python| [ruby, python, python] } + (on_gpu ? KERNELS.map { [*_1, nil] } : [])
    end
  end
end

# frozen_string_literal: true

require_relative "fft/transforms"

module Gpuarr
  # Discrete Fourier transforms of any length, with NumPy's conventions. See docs/fft.md.
  #
  # +SFloat+, +SComplex+ and half floats are transformed in single precision, and all else in double.
  #
  # @!macro [new] fft_along_one_axis
  #   @param a [NArray, Array]
  #   @param n [Integer, nil] the length of the signal, for which the input is cut or padded with zeros
  #   @param axis [Integer]
  #   @param norm [:backward, :ortho, :forward] the direction that is divided by the length; +:ortho+ divides both by
  #     its square root
  #   @return [NArray]
  # @!macro [new] fft_along_axes
  #   @param a [NArray, Array]
  #   @param s [Array<Integer>, nil] the length of the signal along each of +axes+
  #   @param axes [Array<Integer>, nil] by default all, or as many of the last as +s+ has lengths
  #   @param norm [:backward, :ortho, :forward] as for {fft}
  #   @return [NArray]
  module FFT
    private_constant :Transforms

    module_function

    # The spectrum: the zero frequency, the positive ones, and then the negative ones.
    # @macro fft_along_one_axis
    # @example
    #   FFT.fft([1, 2]).to_a # => [Complex(3, 0), Complex(-1, 0)]
    def fft(a, n: nil, axis: -1, norm: :backward) = Transforms.along_one(:forward, a, n, axis, norm)

    # The inverse of {fft}.
    # @macro fft_along_one_axis
    def ifft(a, n: nil, axis: -1, norm: :backward) = Transforms.along_one(:inverse, a, n, axis, norm)

    # The first <tt>n / 2 + 1</tt> terms of a real signal's spectrum. The others are their conjugates.
    # @macro fft_along_one_axis
    # @example
    #   FFT.rfft(SFloat[1, 0, -1, 0]).real.to_a # => [0.0, 2.0, 0.0]
    def rfft(a, n: nil, axis: -1, norm: :backward) = Transforms.along_one(:from_real, a, n, axis, norm)

    # The inverse of {rfft}. Unless +n+ says otherwise, the signal's length is even.
    # @macro fft_along_one_axis
    # @example
    #   FFT.irfft([0, 2, 0]).to_a # => [1.0, 0.0, -1.0, 0.0]
    def irfft(a, n: nil, axis: -1, norm: :backward) = Transforms.along_one(:to_real, a, n, axis, norm)

    # The real spectrum of a signal with Hermitian symmetry, from the signal's first half.
    # @macro fft_along_one_axis
    def hfft(a, n: nil, axis: -1, norm: :backward)
      irfft(Transforms.conjugate(a), n:, axis:, norm: Transforms.opposite(norm))
    end

    # The inverse of {hfft}.
    # @macro fft_along_one_axis
    def ihfft(a, n: nil, axis: -1, norm: :backward) = rfft(a, n:, axis:, norm: Transforms.opposite(norm)).conj

    # {fft} along several axes.
    # @macro fft_along_axes
    def fftn(a, s: nil, axes: nil, norm: :backward) = Transforms.along(:forward, a, s, axes, norm)

    # The inverse of {fftn}.
    # @macro fft_along_axes
    def ifftn(a, s: nil, axes: nil, norm: :backward) = Transforms.along(:inverse, a, s, axes, norm)

    # {rfft} along the last of +axes+, and {fft} along the others.
    # @macro fft_along_axes
    # @example
    #   FFT.rfftn(DFloat.ones(2, 3, 8)).shape # => [2, 3, 5]
    def rfftn(a, s: nil, axes: nil, norm: :backward) = Transforms.along(:from_real, a, s, axes, norm)

    # The inverse of {rfftn}.
    # @macro fft_along_axes
    def irfftn(a, s: nil, axes: nil, norm: :backward) = Transforms.along(:to_real, a, s, axes, norm)

    # {fftn}, by default along the last two axes.
    # @macro fft_along_axes
    def fft2(a, s: nil, axes: [-2, -1], norm: :backward) = fftn(a, s:, axes:, norm:)

    # The inverse of {fft2}.
    # @macro fft_along_axes
    def ifft2(a, s: nil, axes: [-2, -1], norm: :backward) = ifftn(a, s:, axes:, norm:)

    # {rfftn}, by default along the last two axes.
    # @macro fft_along_axes
    def rfft2(a, s: nil, axes: [-2, -1], norm: :backward) = rfftn(a, s:, axes:, norm:)

    # The inverse of {rfft2}.
    # @macro fft_along_axes
    def irfft2(a, s: nil, axes: [-2, -1], norm: :backward) = irfftn(a, s:, axes:, norm:)

    # The frequency of each term of {fft}, in cycles per unit of +d+.
    # @param n [Integer] the length of the signal
    # @param d [Numeric] the distance between its samples
    # @return [DFloat]
    # @example
    #   FFT.fftfreq(4, d: 0.5).to_a # => [0.0, 0.5, -1.0, -0.5]
    def fftfreq(n, d: 1.0)
      step = Transforms.frequency_step(n, d)
      terms = DFloat.new(n).seq
      Gpuarr.where(terms < (n + 1) / 2, terms, terms - n) * step
    end

    # The frequency of each term of {rfft}.
    # @param (see fftfreq)
    # @return [DFloat]
    # @example
    #   FFT.rfftfreq(4, d: 0.5).to_a # => [0.0, 0.5, 1.0]
    def rfftfreq(n, d: 1.0)
      step = Transforms.frequency_step(n, d)
      DFloat.new(n / 2 + 1).seq * step
    end

    # Moves the zero frequency to the middle.
    # @param a [NArray, Array]
    # @param axes [Integer, Array<Integer>, nil] by default all
    # @return [NArray]
    # @example
    #   FFT.fftshift([0, 1, 2, -2, -1]).to_a # => [-2, -1, 0, 1, 2]
    def fftshift(a, axes: nil) = Transforms.shift(a, axes, 1)

    # The inverse of {fftshift}, which differs from it for odd lengths.
    # @param (see fftshift)
    # @return [NArray]
    def ifftshift(a, axes: nil) = Transforms.shift(a, axes, -1)
  end
end

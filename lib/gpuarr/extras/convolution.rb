# frozen_string_literal: true

module Gpuarr
  module Extras
    # Convolves the lines of an array with a vector.
    module Convolution
      extend Operands

      class << self
        def of(source, kernel, mode, axis, method)
          signal, weights = factors([source, kernel], choice("method", method, %i[direct fft]))
          axis = axis_of(signal, axis)
          lines = signal.swapaxes(axis, -1)
          # The engine is fastest with the longer of the two as its rows.
          lines, weights = weights, lines if vector("convolve", weights).size > lines.size && lines.ndim == 1
          first, count = overlaps(lines.shape.last, weights.size, mode)
          return signal.class.zeros(signal.shape.tap { _1[axis] = count }) if lines.empty?

          sums = method == :fft ? by_transforms(lines, weights, first, count) : by_sums(lines, weights, first, count)
          type_of(signal).cast(sums.swapaxes(axis, -1)).dup
        end

        private

        def factors(arguments, method)
          arrays = arguments.map { numeric("convolve", _1) }
          type = result_type(arguments, arrays)
          type = DFloat if method == :fft && !(type < Traits::Inexact)
          type = Int32 if type == Bit
          arrays.map! { |array| type.cast(array.ndim.zero? ? flat(array) : array) }
        end

        # The first result of the full convolution that is wanted, and how many are.
        def overlaps(*lengths, mode)
          shorter, longer = lengths.minmax
          raise NArray::ShapeError, "cannot convolve lengths #{lengths.join(" and ")}: one is empty" if shorter.zero?

          case choice("mode", mode, %i[full same valid])
          when :full then [0, longer + shorter - 1]
          when :same then [(shorter - 1) / 2, longer]
          else [shorter - 1, longer - shorter + 1]
          end
        end

        def by_sums(lines, weights, first, count)
          return slide(lines, weights, first, count) unless lines.is_a?(Traits::Complexes)

          by_real, by_imag = [weights.real, weights.imag].map do |taps|
            by_parts(lines) { |rows| slide(rows, taps, first, count) }
          end
          by_real + by_imag.im
        end

        def slide(rows, taps, first, count) = Native.correlate(rows, taps.reverse, taps.size - 1 - first, count)

        def by_transforms(lines, weights, first, count)
          n = fast_length(lines.shape.last + weights.size - 1)
          forward, inverse = lines.is_a?(Traits::Complexes) ? %i[fft ifft] : %i[rfft irfft]
          spectrum = FFT.public_send(forward, lines, n:) * FFT.public_send(forward, weights, n:)
          FFT.public_send(inverse, spectrum, n:)[false, first...(first + count)]
        end

        # Transforms are fastest where a length has only small factors.
        def fast_length(least) = [1, 3, 5, 9].map { |odd| odd << ((least - 1) / odd).bit_length }.min
      end
    end
  end
end

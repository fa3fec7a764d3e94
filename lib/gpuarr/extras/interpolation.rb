# frozen_string_literal: true

module Gpuarr
  module Extras
    # Heights on the straight lines through some points.
    module Interpolation
      extend Operands

      class << self
        def interp(source, points, beyond, period)
          at, xs, ys = arrays = [real("interp", source), real("interp", points.first), numeric("interp", points.last)]
          check_points(xs, ys)
          type = float_type(result_type([source, *points], arrays))
          real_type = type::EPSILON == SFloat::EPSILON ? SFloat : DFloat
          return heights(*repeating(at, xs, type.cast(ys), period, real_type)) if period

          exact = real_type == DFloat && [at, xs].any? { ExactValues.long?(_1) } && ExactValues.huge?(xs)
          at, xs = [at, xs].map { real_type.cast(_1) } unless exact
          with_ends(exact ? exact_heights(at, xs, type.cast(ys)) : heights(at, xs, type.cast(ys)), at, xs, *beyond)
        end

        private

        def check_points(xs, ys)
          return if xs.ndim == 1 && ys.ndim == 1 && xs.size == ys.size && !xs.empty?

          raise NArray::ShapeError, "interp needs points as two vectors of one length, not #{xs.shape} and #{ys.shape}"
        end

        def heights(at, xs, ys) = by_parts(ys) { |parts| Native.search(xs, at, :height, parts) }

        # For 64-bit integers, such as times in nanoseconds: only distances between neighbours become floats.
        def exact_heights(source, xs, ys)
          at = flat(source)
          after = Lookup.positions("interp", xs, at, :right)
          left, right = [after - 1, after].map { _1.clip(0, xs.size - 1) }
          share = ExactValues.difference(at, xs[left]) / ExactValues.difference(xs[right], xs[left])
          share = Gpuarr.where(left.eq(right), 0, share)
          found = by_parts(ys) { |parts| blend(parts[left], parts[right], share) }
          shaped(Gpuarr.where(at.eq(at), found, Float::NAN), source.shape)
        end

        def blend(low, high, share) = Gpuarr.where(share.eq(0) | low.eq(high), low, low * (1 - share) + high * share)

        def with_ends(found, at, xs, left, right)
          found = Gpuarr.where(at < part(xs, 0 => 0), left, found) if left
          right ? Gpuarr.where(at > part(xs, 0 => -1), right, found) : found
        end

        def phases(values, period, type)
          high, low = ExactValues.parts(values) if type == DFloat && ExactValues.long?(values)
          phases = (high ? high % period + low : type.cast(values)) % period
          Gpuarr.where(phases < 0, phases + period, phases)
        end

        # Everything in one period, with the nearest point of each neighbouring period.
        def repeating(at, xs, ys, period, type)
          unless finite?(period) && !period.zero?
            raise ArgumentError, "the period must be a finite number other than 0, not #{Native.describe(period)}"
          end

          period = period.abs.to_f
          at, xs = [at, xs].map { phases(_1, period, type) }
          order = xs.argsort
          xs, ys = [xs, ys].map { _1[order] }
          [at, NArray.concatenate([xs[-1..] - period, xs, xs[0..0] + period]),
           NArray.concatenate([ys[-1..], ys, ys[0..0]])]
        end
      end
    end
  end
end

# frozen_string_literal: true

module Gpuarr
  module Extras
    # What looks each element up in a sorted table.
    module Searching
      extend Operands

      # Enough searches to pay for counting the distinct entries of a table.
      MANY = 2**16

      class << self
        def searchsorted(sorted, values, side)
          sorted, values = comparable(*[sorted, values].map { real("searchsorted", _1) })
          Native.search(vector("searchsorted", sorted), values, choice("side", side, %i[left right]), nil).extract
        end

        def isin(array, candidates, invert)
          array = ordered("isin", array)
          array, candidates = comparable(array, possible(flat(ordered("isin", candidates)), array))
          return Bit.new(array.shape).fill(invert ? 1 : 0) if array.empty? || candidates.empty?

          # Integers often repeat, and each repeat would lengthen every search.
          repeating = candidates.is_a?(Traits::Integers) && array.size > MANY
          found = Native.search(repeating ? Unique.of(candidates, nil, {}) : candidates.sort, array, :member, nil)
          invert ? ~found : found
        end

        def interp(source, points, beyond, period)
          at, xs, ys = arrays = [real("interp", source), real("interp", points.first), numeric("interp", points.last)]
          check_points(xs, ys)
          type = float_type(result_type([source, *points], arrays))
          real_type = type::EPSILON == SFloat::EPSILON ? SFloat : DFloat
          at = real_type.cast(at)
          xs = real_type.cast(xs)
          return heights(*repeating(at, xs, type.cast(ys), period)) if period

          left, right = beyond
          found = heights(at, xs, type.cast(ys))
          found = Gpuarr.where(at < part(xs, 0 => 0), left, found) if left
          right ? Gpuarr.where(at > part(xs, 0 => -1), right, found) : found
        end

        private

        # No class holds both UInt64 and a signed class, but only values that both have can match.
        def possible(candidates, array)
          types = [candidates, array].map { type_of(_1) }
          return candidates unless types.all? { _1 < Traits::Integers } && common_type(*types) == DFloat

          types.last.cast(candidates[candidates.is_a?(UInt64) ? candidates <= types.last::MAX : candidates >= 0])
        end

        def check_points(xs, ys)
          return if xs.ndim == 1 && ys.ndim == 1 && xs.size == ys.size && !xs.empty?

          raise NArray::ShapeError, "interp needs points as two vectors of one length, not #{xs.shape} and #{ys.shape}"
        end

        def heights(at, xs, ys) = by_parts(ys) { |parts| Native.search(xs, at, :height, parts) }

        # Everything in one period, with the nearest point of each neighbouring period.
        def repeating(at, xs, ys, period)
          unless finite?(period) && !period.zero?
            raise ArgumentError, "the period must be a finite number other than 0, not #{Native.describe(period)}"
          end

          period = period.abs.to_f
          at, xs = [at, xs].map { |values| (values % period).then { Gpuarr.where(_1 < 0, _1 + period, _1) } }
          order = xs.argsort
          xs, ys = [xs, ys].map { _1[order] }
          [at, NArray.concatenate([xs[-1..] - period, xs, xs[0..0] + period]),
           NArray.concatenate([ys[-1..], ys, ys[0..0]])]
        end
      end
    end
  end
end

# frozen_string_literal: true

module Gpuarr
  module Linalg
    class << self
      # Reorders one matrix and scales it by powers of two, so that each row has about the norm of its column:
      # +b == inv(t).dot(a).dot(t)+, with no rounding.
      # @param a [NArray, Array] square
      # @param permute [Boolean] whether to move rows and columns that isolate an eigenvalue to the ends
      # @param scale [Boolean] whether to scale the others
      # @param separate [Boolean] whether to give the scales and the order of the rows in place of +t+
      # @return [Array(NArray, NArray), Array(NArray, NArray, Int32)] +[b, t]+ or +[b, scales, order]+
      # @example
      #   Linalg.matrix_balance([[0, 64], [1, 0]]).first.to_a # => [[0.0, 8.0], [8.0, 0.0]]
      def matrix_balance(a, permute: true, scale: true, separate: false)
        a = unbatched(:matrix_balance, matrix(:matrix_balance, a))
        side, columns = finite(:matrix_balance, a).shape
        raise ArgumentError, "matrix_balance: expected a square matrix, not shape #{a.shape}" if side != columns

        Gpuarr.with_device(:cpu) do
          order, coupled = permute ? isolating_order(a) : [Int32.new(side).seq, 0...side]
          b = a[order, order].dup
          scales = balance!(b, scale ? coupled : 0...0)
          separate ? [b, scales, order] : [b, real_type(a).eye(side)[true, order] * scales]
        end
      end

      private

      # An order in which the matrix is upper triangular outside one block, and the range of that block.
      def isolating_order(a)
        order = [*0...a.shape.first]
        return [Int32.cast(order), 0...0] if a.empty?

        links = Int32.cast(a.ne(0)).tap { _1.diagonal.fill(0) }
        stop = order.size - isolate!(links, order, [*0...order.size].reverse)
        start = isolate!(flip(links), order, [*0...stop])
        [Int32.cast(order), start...stop]
      end

      # Moves each row with no links to the others at +places+ into the first place left, and counts those rows.
      def isolate!(links, order, places)
        return 0 if places.empty?

        counts = links[true, order.values_at(*places)].sum(axis: 1)
        places.each_with_index.take_while do |place, step|
          left = counts.to_a
          found = places[step..].find { left[order[_1]].zero? } or next false
          order[place], order[found] = order[found], order[place]
          counts -= links[true, order[place]]
        end.size
      end

      # Scales the rows and columns in the range until none gains, and gives the scales.
      def balance!(a, range)
        scales = real_type(a).ones(a.shape.first)
        loop do
          changed = range.count do |at|
            factor = balancing_factor(a, at, range, scales[at]) or next false
            own = a[at, at]
            a[true, at] *= factor
            a[at, true] /= factor
            a[at, at] = own
            scales[at] *= factor
          end
          return scales if changed.zero?
        end
      end

      # As in LAPACK, the norms include the diagonal, without which a nearly triangular matrix is scaled to its harm.
      def balancing_factor(a, at, range, scale)
        column, row = [a[range, at], a[at, range]].map { norm(_1) }
        return unless [column, row].all? { _1.positive? && _1.finite? }

        factor = 2.0**((Math.log2(row) - Math.log2(column) - 1) / 2).ceil
        return unless column * factor + row / factor < 0.95 * (column + row)

        extremes = [scale * factor, 1 / (scale * factor), a[true, at].abs.max * factor, a[at, true].abs.max / factor]
        factor if [*extremes, factor, 1 / factor].max < real_type(a)::MAX
      end
    end
  end
end

# frozen_string_literal: true

module Gpuarr
  module Linalg
    # Bunch and Kaufman's factorisation. Each column is brought up to date only when it is a candidate for a pivot.
    class SymmetricElimination
      include Operands

      # The share of its column that a pivot must reach. This one gives the least growth of the elements.
      THRESHOLD = (1 + Math.sqrt(17)) / 8

      def initialize(a, hermitian)
        @a = a
        @hermitian = hermitian
        @side = a.shape.first
        @order = Int32.new(@side).seq
        @l, @d, @ld = Array.new(3) { a.class.zeros(@side, @side) }
        @done = 0
      end

      # @return [Array(NArray, NArray, Int32)] +[l, d, order]+, whose product is +a[order, order]+
      def factors
        eliminate(pivot_columns) while @done < @side
        [@l, @d, @order]
      end

      private

      def rest = @done...@side

      def mirror(array) = @hermitian ? array.conj : array

      # The sizes by which LAPACK compares, so that the pivots are the same.
      def sizes(array) = complex?(array) ? array.real.abs + array.imag.abs : array.abs

      def column(offset)
        at = @done + offset
        values = @a[@order[rest], @order[at]].expand_dims(1)
        values = (values - @l[rest, 0...@done].dot(flip(mirror(@ld[at..at, 0...@done]))))
        values[offset] = values[offset].real if @hermitian
        values
      end

      def pivot_columns
        first = column(0)
        row = sizes(first).max_index
        own, largest = sizes(first[[0, row]]).to_a
        return first if own >= THRESHOLD * largest

        second = column(row).tap { _1[0] = mirror(first[row]) }
        others = sizes(second).tap { _1[row] = 0 }.max
        return first if own / largest >= THRESHOLD * (largest / others)
        return exchanged(second, 0, row) if sizes(second)[row] >= THRESHOLD * others

        exchanged(first.concatenate(second, axis: 1), 1, row)
      end

      def exchanged(columns, *pair)
        columns[pair, true] = columns[pair.reverse, true]
        rows = pair.map { _1 + @done }
        [@l, @ld, @order].each { _1[rows, false] = _1[rows.reverse, false] }
        columns
      end

      def eliminate(columns)
        count = columns.shape.last
        block = @done...(@done + count)
        pivot = columns[0...count, true]
        @ld[rest, block] = columns
        @d[block, block] = pivot
        @l[rest, block] = quotient(columns, pivot) unless pivot.eq(0).all?
        @l[block, block].eye
        @done += count
      end

      def quotient(columns, pivot)
        return columns / pivot if pivot.size == 1

        factors, pivots = Native.linalg(:lu, pivot.class, pivot)
        flip(Native.linalg(:lu_solve_transposed, pivot.class, factors, flip(columns), pivots).first)
      end
    end
    private_constant :SymmetricElimination

    class << self
      # Factors one symmetric or Hermitian matrix, which may be indefinite or singular, as
      # +t.dot(d).dot(t.conj.transpose)+. +d+ has blocks of one or two rows on its diagonal, and +t[order, true]+ is a
      # triangle with ones on its own.
      # @param a [NArray, Array] square
      # @param uplo [String] "U" or "L": the triangle that is read, and that of the factor
      # @param hermitian [Boolean] false for a complex symmetric matrix, whose product has no +conj+
      # @return [Array(NArray, NArray, Int32)] +[t, d, order]+
      # @example
      #   Linalg.ldl([[2, 2], [2, -1]], uplo: "L")[1].to_a # => [[2.0, 0.0], [0.0, -3.0]]
      def ldl(a, uplo: "U", hermitian: true)
        lower = lower?(:ldl, uplo)
        a = finite_triangle(:ldl, unbatched(:ldl, square(:ldl, a)), lower)
        on_host(mirrored(a, lower, conjugated: hermitian)) do |whole|
          t, d, order = SymmetricElimination.new(lower ? whole : whole.reverse, hermitian).factors
          t, d, order = [t, d, order.size - 1 - order].map(&:reverse) unless lower
          [a.class.cast(a.empty? ? t : t[order.sort_index, true]).dup, a.class.cast(d).dup, order.dup]
        end
      end
    end
  end
end

# frozen_string_literal: true

module Gpuarr
  module Linalg
    # Moler and Stewart's QZ iteration on a pair of square matrices, real or complex. Every step is a small unitary
    # matrix applied to a few rows or columns.
    class Pencil
      include Operands

      # Rows that one step of the first reduction clears. More make fewer calls, and more arithmetic.
      REDUCED_TOGETHER = 16
      # LAPACK's limit. Two or three are usual.
      STEPS_PER_VALUE = 30

      def initialize(name, a, b)
        @name = name
        @side = a.shape.first
        @scales = [a, b].map { magnitude(_1) }
        # Steps on rows change the first three of these, and steps on columns the last three.
        @stack = a.class.new(4, @side, @side).eye
        @left, @a, @b, @right = Array.new(4) { @stack[_1, true, true] }
        @a.store(a / @scales.first)
        @b.store(b / @scales.last)
      end

      # @return [Array<NArray>] +[aa, bb, q, z]+
      def factors
        unless @side.zero?
          reduce
          iterate
          normalise
        end
        [@a * @scales.first, @b * @scales.last, adjoint(@left).dup, @right.dup]
      end

      private

      def mix_rows(rows, unitary) = @stack[0..2, rows, true].then { _1.store(adjoint(unitary).dot(_1)) }

      def mix_columns(columns, unitary) = @stack[1..3, true, columns].then { _1.store(_1.dot(unitary)) }

      # Leaves a column of the first matrix only the top one of these rows.
      def clear_column(rows, column)
        mix_rows(rows, unitary_basis(@a[rows, column..column]))
        @a[(rows.begin + 1)..rows.end, column] = 0
      end

      # Leaves a block of the second matrix an upper triangle that ends in its last corner.
      def restore_triangle(rows, columns = rows)
        block = @b[rows, columns]
        mix_columns(columns, unitary_basis(adjoint(block.reverse)).reverse)
        block.triu!(columns.size - rows.size)
      end

      def chase(rows, column)
        clear_column(rows, column)
        restore_triangle(rows)
      end

      # To a Hessenberg matrix and a triangle.
      def reduce
        mix_rows(true, unitary_basis(@b))
        @b.triu!
        (0..(@side - 3)).each do |column|
          (@side - 1).step(column + 2, -REDUCED_TOGETHER) { chase([_1 - REDUCED_TOGETHER, column + 1].max.._1, column) }
        end
      end

      def iterate
        @negligible = [@a, @b].map { Float::EPSILON * Math.sqrt(_1.abs.square.sum) }
        last = @side - 1
        stalled = 0
        (STEPS_PER_VALUE * (@side + 10)).times do
          first = block_start(last)
          next step(first, last, stalled += 1) unless first == last || finished_pair?(first, last)
          return if (last = first - 1).negative?

          stalled = 0
        end
        raise LapackError, "#{@name}: the iteration did not converge"
      end

      def block_start(last)
        first = last.downto(1).find { @a[_1, _1 - 1].abs <= @negligible.first } or return 0
        @a[first, first - 1] = 0
        first
      end

      def finished_pair?(first, last)
        first == last - 1 && @b[first, last].zero? && !infinite_value(first, last) && conjugates?(quotient(first))
      end

      def infinite_value(first, last) = (first..last).find { @b[_1, _1].abs <= @negligible.last }

      def step(first, last, stalled)
        at = infinite_value(first, last)
        return split_infinite(first, at, last) if at

        corner = quotient(last - 1)
        return diagonalise(first..last) if first == last - 1 && conjugates?(corner)

        sweep(first, last, shifted_column(first, corner, stalled))
      end

      # Moves a zero on the second matrix's diagonal up to the start of the block, and cuts it off there.
      def split_infinite(first, at, last)
        @b[at, at] = 0
        at.downto(first + 1) do |row|
          restore_triangle((row - 1)..(row - 1), (row - 1)..row)
          clear_column(row..(row + 1), row - 1) if row < last
        end
        clear_column(first..(first + 1), first)
      end

      # LAPACK's form for a conjugate pair of values.
      def diagonalise(pair)
        s, u, vt = Native.linalg(:svd_full, @b.class, @b[pair, pair])
        mix_rows(pair, u)
        mix_columns(pair, flip(vt))
        @b[pair, pair] = s.diag
      end

      def sweep(first, last, column)
        rows = first..(first + column.size - 1)
        mix_rows(rows, unitary_basis(@a.class.cast(column).expand_dims(1)))
        restore_triangle(rows)
        (first..(last - 2)).each { chase((_1 + 1)..[_1 + column.size, last].min, _1) }
      end

      # The elements, by rows, of a 2 by 2 block of the first matrix times the inverse of that of the second.
      def quotient(at)
        [at, at + 1].flat_map do |row|
          left = @a[row, at] / @b[at, at]
          [left, (@a[row, at + 1] - left * @b[at, at + 1]) / @b[at + 1, at + 1]]
        end
      end

      def discriminant((a, b, c, d)) = ((a - d) / 2)**2 + b * c

      def conjugates?(corner) = !complex?(@a) && discriminant(corner).negative?

      # The first column of the quotient less its shift, or of the product for a conjugate pair of shifts. Every tenth
      # shift is arbitrary, which breaks cycles.
      def shifted_column(first, corner, stalled)
        a, b, c, d = quotient(first)
        return [a - corner[3] - corner[2].abs * 1.5 * Math.sin(stalled), c] if (stalled % 10).zero?
        return [a - nearer_value(corner), c] unless conjugates?(corner)

        centre = (corner[0] + corner[3]) / 2
        [(a - centre)**2 - discriminant(corner) + b * c, c * (a + d - 2 * centre), c * quotient(first + 1)[2]]
      end

      # Wilkinson's shift: the eigenvalue of the corner that is nearer to its last element.
      def nearer_value(corner)
        a, b, c, d = corner
        root = discriminant(corner)**0.5
        divisor = [root, -root].map { (a - d) / 2 + _1 }.max_by(&:abs)
        divisor.zero? ? d : d - b * c / divisor
      end

      # Makes the second matrix's diagonal real, and not negative.
      def normalise
        sizes = @b.diagonal.abs
        @stack[1..3, true, true] *= Gpuarr.where(sizes.eq(0), 1, @b.diagonal.conj / sizes)
        @b.diagonal.store(sizes)
      end
    end
    private_constant :Pencil
  end
end

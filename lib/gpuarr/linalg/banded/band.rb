# frozen_string_literal: true

module Gpuarr
  module Linalg
    # A square banded matrix. Its routines slide a dense window down the diagonal and hand that to the engine, so
    # time and memory are linear in its rows.
    class Band
      include Operands

      # Rows that a window finishes. Fewer make more calls, and more make more arithmetic on zeros.
      STRIDE = 48

      # The block gives the diagonal at each offset from +-lower+ to +upper+ that the matrix has.
      def initialize(type, side, lower, upper)
        @side = side
        @lower, @upper = [lower, upper].map { _1.clamp(0, [side - 1, 0].max) }
        # Each row starts +@lower+ columns left of the diagonal.
        @rows = type.zeros(side, @lower + @upper + 1)
        (-@lower..@upper).each { diagonal(_1).store(yield(_1)) } if block_given? && side.positive?
      end

      attr_reader :side, :upper

      def type = @rows.class

      def diagonal(offset) = @rows[[-offset, 0].max...(@side - [offset, 0].max), @lower + offset]

      def dense = window(0...@side)

      # Gaussian elimination with partial pivoting, on the right-hand sides too.
      def solve(name, sides)
        x = type.cast(sides).dup
        triangle = Band.new(type, @side, 0, @lower + @upper)
        slide(@lower) do |done, rows, block|
          factors, _, status = Native.linalg(:lu, type, block.concatenate(x[rows, true], axis: 1))
          raise LapackError, "#{name}: the matrix is singular: pivot #{done.begin + status[0]} is zero" if
            status[0].between?(1, done.size)

          factors = factors.triu
          width = block.shape.last
          x[rows, true] = factors[true, width...factors.shape.last]
          triangle.store_rows(done, factors[0...done.size, 0...width])
          factors[done.size...rows.size, done.size...width]
        end
        triangle.back_substitute(x)
      end

      # The upper factor of the Hermitian matrix whose upper triangle this is.
      def cholesky(name)
        factor = Band.new(type, @side, 0, @upper)
        slide(@upper) do |done, rows, block|
          l, status = Native.linalg(:cholesky, type, adjoint(block[true, 0...rows.size]))
          check(name, status) { not_definite(done.begin + _1) }
          u = adjoint(l[true, 0...done.size]).triu
          factor.store_rows(done, u)
          rest = done.size...rows.size
          block[rest, rest] - adjoint(u[true, rest]).dot(u[true, rest])
        end
        factor
      end

      # Solves the system whose {cholesky} factor this is.
      def solve_factored(sides)
        x = type.cast(sides).dup
        strides.each do |rows|
          triangle, beyond, later = split(rows)
          x[rows, true] = Native.linalg(:lower, type, adjoint(triangle), x[rows, true]).first
          x[later, true] -= adjoint(beyond).dot(x[rows, true])
        end
        back_substitute(x)
      end

      protected

      def back_substitute(x)
        strides.reverse_each do |rows|
          triangle, beyond, later = split(rows)
          sides = x[rows, true] - beyond.dot(x[later, true])
          x[rows, true] = Native.linalg(:lower_transposed, type, flip(triangle), sides).first
        end
        x
      end

      # The inverse of {window}, for an upper triangle.
      def store_rows(rows, block)
        count, width = block.shape
        padded = type.zeros(count + 1, count + @upper)
        padded[0...count, 0...width] = block
        @rows[rows, true] = padded.flatten[0...(count * (count + @upper + 1))].reshape(count, nil)[true, 0..@upper]
      end

      private

      def strides
        stride = [STRIDE, @lower + @upper].max
        (0...@side).step(stride).map { _1...[_1 + stride, @side].min }
      end

      # Yields the rows to finish, those with +overlap+ more, and their window. What the block gives is the new start of
      # the next window.
      def slide(overlap)
        strides.reduce(type.zeros(0, 0)) do |carried, done|
          rows = done.begin...[done.end + overlap, @side].min
          block = window(rows)
          block[*carried.shape.map { 0..._1 }] = carried
          yield done, rows, block
        end
      end

      # The rows as a dense matrix, from the column of the first. Read with one element less to a row, each moves right.
      def window(rows)
        count = rows.size
        width = count + @lower + @upper
        padded = type.zeros(count, width + 1)
        padded[true, 0..(@lower + @upper)] = @rows[rows, true]
        columns = @lower...[width, @lower + @side - rows.begin].min
        padded.flatten[0...(count * width)].reshape(count, width)[true, columns]
      end

      # The rows' triangle on the diagonal, what lies right of it, and the range of those columns.
      def split(rows)
        block = window(rows)
        width = block.shape.last
        [block[true, 0...rows.size], block[true, rows.size...width], rows.end...(rows.begin + width)]
      end
    end
    private_constant :Band
  end
end

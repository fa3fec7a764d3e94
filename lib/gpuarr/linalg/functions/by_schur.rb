# frozen_string_literal: true

module Gpuarr
  module Linalg
    # The logarithm's Padé approximant of this degree is exact to rounding this near the identity (Higham, 2001).
    LOG_DEGREE = 7
    LOG_REACH = 0.264
    # A Sylvester equation with more rows or columns is halved, so that most of its work is in products.
    SYLVESTER_SIDE = 48
    BALANCING_GAIN = 32
    private_constant :LOG_DEGREE, :LOG_REACH, :SYLVESTER_SIDE, :BALANCING_GAIN

    class << self
      # The principal square root of one matrix, which may be defective.
      # @param a [NArray, Array] square
      # @return [SComplex, DComplex] also for a real matrix
      # @raise [LapackError] if zero is a defective eigenvalue
      # @example
      #   Linalg.sqrtm([[4, 4], [0, 4]]).real.to_a # => [[2.0, 1.0], [0.0, 2.0]]
      def sqrtm(a)
        through_schur(:sqrtm, a) do |form|
          check_zero_block(form.t, form.move_first { _1.ne(0) })
          triangular_root(form.t)
        end
      end

      # The principal logarithm of one matrix, which may be defective.
      # @param a [NArray, Array] square
      # @return [SComplex, DComplex] also for a real matrix
      # @raise [LapackError] if an eigenvalue is zero
      # @example
      #   Linalg.logm([[1, 2], [0, 1]]).real.round.to_a # => [[0.0, 2.0], [0.0, 0.0]]
      def logm(a)
        through_schur(:logm, a) do |form|
          raise LapackError, "logm: the matrix is singular: an eigenvalue is zero" if form.values.eq(0).any?

          triangular_logarithm(form.t)
        end
      end

      # The sign of one matrix: each eigenvalue becomes the sign of its real part.
      # @param a [NArray, Array] square
      # @return [SComplex, DComplex] also for a real matrix
      # @raise [LapackError] if an eigenvalue is on the imaginary axis
      # @example
      #   Linalg.signm([[-1, 4], [0, 3]]).real.to_a # => [[-1.0, 2.0], [0.0, 1.0]]
      def signm(a)
        through_schur(:signm, a, REGIONS["lhp"]) do |form|
          value = form.values.to_a.find { _1.real.abs <= Float::EPSILON * _1.abs }
          raise LapackError, "signm: the eigenvalue #{value} is on the imaginary axis, and has no sign" if value

          count = form.move_first(&REGIONS["lhp"])
          triangular_sign(form.t / magnitude(form.t), count)
        end
      end

      private

      # Yields the complex Schur form of the balanced matrix, and takes the block's triangle back to the matrix's basis.
      def through_schur(name, value, region = nil)
        a = one_square(name, value)
        return complex_type(a).cast(a).dup if a.empty?

        on_host(a) do |matrix|
          balanced, scales = balanced_if_it_gains(matrix)
          form = schur_form(name, balanced, &region).tap(&:make_complex)
          triangle = yield form
          result = in_basis(triangle, form.z) * scales.expand_dims(1) / scales
          result = result.real if !complex?(a) && keeps_real?(form.values, triangle.diagonal)
          complex_type(a).cast(result).dup
        end
      end

      # Undoing the scales magnifies rounding errors, which only a much smaller norm makes up for (Watkins, 2006).
      def balanced_if_it_gains(a)
        balanced, scales = matrix_balance(a, permute: false, separate: true)
        norm(balanced) * BALANCING_GAIN < norm(a) ? [balanced, scales] : [a, scales.fill(1)]
      end

      # A multiple of the identity is the same in every basis.
      def in_basis(t, z) = diagonal?(t) && t.diagonal.eq(t[0]).all? ? t : z.dot(t).dot(adjoint(z))

      # A function of a real matrix is real if it is at the real eigenvalues.
      def keeps_real?(values, images) = (values.imag.ne(0) | images.imag.eq(0)).all?

      def check_zero_block(t, rank)
        rest = rank...t.shape.first
        return if rest.none? || t[rest, rest].abs.max <= rounding(t) * t.abs.max

        raise LapackError, "sqrtm: the matrix has no principal square root: zero is a defective eigenvalue"
      end

      def diagonal?(t) = t.triu(1).eq(0).all?

      # Björck and Hammarling's method, by halves. Any zeros on the diagonal are last, and their block's root is zero.
      def triangular_root(t)
        roots = NMath.sqrt(t.diagonal)
        fill_root!(roots.diag, t, 0, roots.size, roots.ne(0).count_true)
      end

      def fill_root!(root, t, start, stop, rank)
        return root if stop - start < 2 || start >= rank

        middle = stop > rank ? rank : (start + stop) / 2
        head, tail = [start...middle, middle...stop].each { fill_root!(root, t, _1.begin, _1.end, rank) }
        root[head, tail] = sylvester(root[head, head], root[tail, tail], t[head, tail])
        root
      end

      # Inverse scaling and squaring: roots are taken until the approximant holds.
      def triangular_logarithm(t)
        logarithms = NMath.log(t.diagonal)
        return logarithms.diag if diagonal?(t)

        count = 0
        until near_zero?(excess = t - identity_for(t))
          t = triangular_root(t)
          raise LapackError, "logm: a square root of the matrix overflows" unless all_finite?(t)

          count += 1
        end
        (log_approximant(excess) * 2.0**count).tap { _1.diagonal.store(logarithms) }
      end

      # The roots of the powers' norms bound the error, and are far below the norm of a matrix that is not normal.
      def near_zero?(x)
        sizes = x.abs
        sums = sizes.dot(sizes.dot(sizes.sum(axis: 1)))
        sums.max(nan: true) <= LOG_REACH**3 && sizes.dot(sums).max(nan: true) <= LOG_REACH**4
      end

      # In partial fractions, it is Gauss's rule for the integral of x / (1 + s x) from 0 to 1.
      def log_approximant(x)
        degrees = DFloat.new(LOG_DEGREE - 1).seq(1)
        nodes, vectors = eigh((degrees / NMath.sqrt(degrees.square * 4 - 1)).diag(1))
        fractions = nodes.to_a.map { solve_triangular(x * ((_1 + 1) / 2) + identity_for(x), x) }
        combination(fractions, vectors[0, true].square.to_a)
      end

      # The first +count+ values are in the left half plane.
      def triangular_sign(t, count)
        head = 0...count
        tail = count...t.shape.first
        sign = t.class.cast(t.diagonal.real.sign).diag
        sign[head, tail] = sylvester(t[head, head], -t[tail, tail], t[head, tail] * -2)
        sign
      end

      # Solves +a.dot(x) + x.dot(b) == c+ for upper triangles.
      def sylvester(a, b, c)
        rows, columns = c.shape
        return c if c.eq(0).count_true == c.size
        return sylvester_by_columns(a, b, c) if [rows, columns].max <= SYLVESTER_SIDE
        return flip(sylvester(*[b, a, c].map { flip(_1).reverse })).reverse if rows > columns

        head = 0...(columns / 2)
        tail = head.end...columns
        first = sylvester(a, b[head, head], c[true, head])
        first.concatenate(sylvester(a, b[tail, tail], c[true, tail] - first.dot(b[head, tail])), axis: 1)
      end

      def sylvester_by_columns(a, b, c)
        shifted = a.dup
        c.shape.last.times.with_object(c.dup) do |at, x|
          shifted.diagonal.store(a.diagonal + b[at, at])
          side = x[true, at..at] - x[true, 0...at].dot(b[0...at, at..at])
          x[true, at..at] = Native.linalg(:lower_transposed, a.class, flip(shifted), side).first
        end
      end
    end
  end
end

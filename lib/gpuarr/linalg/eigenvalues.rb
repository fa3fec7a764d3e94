# frozen_string_literal: true

module Gpuarr
  module Linalg
    class << self
      # The eigenvalues and eigenvectors of a symmetric or Hermitian matrix: +a.dot(v) == b.dot(v) * w+.
      # @param a [NArray, Array] square
      # @param b [NArray, Array, nil] positive definite; the identity by default
      # @param vals_only [Boolean] whether to give +nil+ for the vectors
      # @param vals_range [Range, Array(Integer, Integer), nil] which values to give, or the first and the last of
      #   them, counted upwards from 0
      # @param uplo [String] the triangle that is read, "U" or "L"
      # @param turbo [Boolean] has no effect: the fast method is always used
      # @return [Array(NArray, NArray)] +[w, v]+: the values upwards, and their vectors in columns
      # @raise [LapackError] if +b+ is not positive definite
      # @example
      #   Linalg.eigh([[2, 1], [1, 2]], vals_range: 1..1).first.round.to_a # => [3.0]
      def eigh(a, b = nil, vals_only: false, vals_range: nil, uplo: "U", turbo: false) # rubocop:disable Lint/UnusedMethodArgument
        lower = lower?(:eigh, uplo)
        system = square(:eigh, a)
        wanted = vals_range && chosen_values(:eigh, vals_range, system.shape.last)
        routine = vals_only ? :eigvalsh : :eigh
        return generalised(routine, common_type(a, b).cast(system), b, lower, wanted) if b

        pair = Native.answer(routine, lower, system.class, system) || eigh_in_steps(routine, system, lower)
        wanted ? pair.map { _1 && _1[false, wanted].dup } : pair
      end

      # The eigenvalues of a symmetric or Hermitian matrix, upwards.
      # @param (see eigh)
      # @return [NArray]
      # @example
      #   Linalg.eigvalsh([[2, 0], [0, 1]]).to_a # => [1.0, 2.0]
      def eigvalsh(a, b = nil, vals_range: nil, uplo: "U", turbo: false)
        eigh(a, b, vals_only: true, vals_range:, uplo:, turbo:).first
      end

      # The eigenvalues of any square matrix, in no particular order, and eigenvectors of length 1 in columns. Those of
      # a defective matrix, such as a Jordan block, are not independent.
      # @param a [NArray, Array]
      # @param left [Boolean] whether to give the left eigenvectors, which are always computed on the CPU
      # @param right [Boolean] whether to give the right ones
      # @return [Array(NArray, NArray, NArray)] +[w, vl, vr]+, all complex, with +nil+ for those not asked for
      # @example
      #   Linalg.eig([[0, -1], [1, 0]]).first.imag.round.to_a # => [1.0, -1.0]
      def eig(a, left: false, right: true)
        a = square(:eig, a)
        routine = right ? :eig : :eigvals
        routine = :eig_both if left
        values, lefts, rights = Native.answer(routine, nil, a.class, a) || eig_in_steps(routine, a)
        [values, lefts, (rights if right)]
      end

      # The eigenvalues of any square matrix, in no particular order.
      # @param a [NArray, Array]
      # @return [SComplex, DComplex]
      # @example
      #   Linalg.eigvals([[1, 5], [0, 2]]).real.sort.to_a # => [1.0, 2.0]
      def eigvals(a) = eig(a, right: false).first

      private

      def eigh_in_steps(routine, a, lower)
        finite_triangle(:eigh, a, lower)
        values, vectors, status = Native.linalg(routine, a.class, lower ? a : adjoint(a))
        check_convergence(:eigh, status)
        [values, (vectors.dup if routine == :eigh)]
      end

      def generalised(routine, a, b, lower, wanted)
        finite_triangle(:eigh, a, lower)
        whole = mirrored(lower ? a : adjoint(a), true)
        factor = metric_factor(a, b, lower)
        values, vectors = eigh_in_steps(routine, standard_form(whole, factor), true)
        values, vectors = [values, vectors].map { _1 && _1[false, wanted] } if wanted
        [values.dup, vectors && Native.linalg(:lower_adjoint, a.class, factor, vectors).first.dup]
      end

      # The CPU sorts a reducible matrix into blocks and scales vectors that would overflow. cuSOLVER promises neither.
      def eig_in_steps(routine, a)
        found = checked_eig(routine, a) if irreducible?(finite(:eig, a))
        found ||= Gpuarr.with_device(:cpu) { Native.answer(routine, nil, a.class, a) }
        found || raise(LapackError, "eig: the iteration did not converge")
      end

      # Whether the elements that are not zero lead from every row to every other. Each product doubles the paths.
      def irreducible?(a)
        return true if a.empty?

        reached = a.ne(0) | identity_for(a).ne(0)
        a.shape.last.bit_length.times do
          return true if reached.all?

          reached = SFloat.cast(reached).then { _1.dot(_1) }.ne(0)
        end
        reached.all?
      end

      def checked_eig(routine, a)
        values, lefts, rights, status = Native.linalg(routine, a.class, a)
        return unless (status.empty? || status.eq(0).all?) && [lefts, rights].all? { all_finite?(_1) }

        lefts = routine == :eig_both ? unit_vectors(values, lefts) : nil
        rights = routine == :eigvals ? nil : unit_vectors(values, rights)
        [values, lefts, rights] if accurate?(a, values, lefts, rights)
      end

      def chosen_values(name, given, count)
        range = (given in [Integer, *, Integer] | [Integer]) ? given.first..given.last : given
        ends = range.is_a?(Range) ? [range.begin || 0, range.end || count - 1] : []
        if ends.any? && ends.all?(Integer)
          first, last = ends.map { _1.negative? ? _1 + count : _1 }
          last -= 1 if range.end && range.exclude_end?
          return first..last if first.between?(0, last) && last < count
        end
        raise ArgumentError,
              "#{name}: vals_range #{Native.describe(given)} is not a range of some of the #{count} eigenvalues"
      end

      def metric_factor(a, b, lower)
        b = square(:eigh, b)
        raise NArray::ShapeError, "eigh: shapes #{a.shape} and #{b.shape} do not match" if a.shape.last != b.shape.last

        lower_factor("eigh (second argument)", a.class, b, lower)
      end

      # With b = l l', the matrix inv(l) a inv(l') has the same eigenvalues.
      def standard_form(a, factor)
        half = Native.linalg(:lower, a.class, factor, a).first
        Native.linalg(:lower, a.class, factor, adjoint(half)).first
      end

      # In real arithmetic, the vectors of tiny conjugate pairs can lose half of their digits.
      def accurate?(a, values, lefts, rights)
        return true if a.empty? || !(lefts || rights)

        bounds = a.abs.max(axis: [-2, -1], keepdims: true) * (64 * a.shape.last * a.class::EPSILON)
        [[a, rights], [flip(a), lefts&.conj]].all? do |system, vectors|
          vectors.nil? || (system.dot(vectors) - vectors * values.expand_dims(-2)).abs.le(bounds).all?
        end
      end

      def unit_vectors(values, vectors)
        return values.class.zeros(*vectors.shape) if vectors.empty?

        vectors = paired(values, vectors) unless complex?(vectors)
        vectors / norm(vectors, axis: -2).expand_dims(-2)
      end

      # A real matrix's conjugate pair of vectors comes as two columns: the real part, then the imaginary.
      def paired(values, columns)
        last = columns.shape.last - 1
        positions = Int32.new(last + 1).seq
        before, after = [-1, 1].map { columns[false, (positions + _1).clip(0, last)] }
        side = values.imag.expand_dims(-2)
        imaginary = Gpuarr.where(side > 0, after, Gpuarr.where(side < 0, -columns, 0))
        values.class.cast(Gpuarr.where(side < 0, before, columns)) + values.class.cast(imaginary).im
      end
    end
  end
end

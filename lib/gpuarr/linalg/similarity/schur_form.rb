# frozen_string_literal: true

module Gpuarr
  module Linalg
    # A matrix +t+ on its way to Schur form, and the unitary +z+ that has taken it so far.
    #
    # Orthogonalised eigenvectors are Schur vectors, and the engine finds those far sooner than Ruby can iterate. Nearly
    # dependent ones give wrong columns, so only columns whose residual is that of rounding are kept. The rest are
    # tried again, and in the end left to the QZ iteration.
    class SchurForm
      include Operands

      # What a column may leave below the diagonal, as a share of the Frobenius norm.
      RESIDUAL = 8 * Float::EPSILON
      # A pass over n rows takes as long as the iteration takes for n * n over this many values.
      PASS_COST = 50_000

      attr_reader :t, :z

      # +order+ leaves only the range +coupled+ to be reduced. The block picks the eigenvalues that should come first,
      # which saves {move_first} most of its work.
      def initialize(name, a, order, coupled, &)
        @name = name
        @t = a[order, order].dup
        @z = identity_for(a)[true, order].dup
        @scale = magnitude(@t[coupled, coupled])
        reduce(coupled, &) if coupled.size > 1
        standardise
      end

      def values
        diagonal = DComplex.cast(@t.diagonal).dup
        pairs.each { |at| diagonal[at..(at + 1)] += [1i, -1i].map { _1 * imaginary_part(at) } }
        diagonal
      end

      # Moves the values that the block picks to the front, and counts them.
      def move_first
        picked = yield(values).to_a
        passed = []
        blocks.each do |block|
          next passed << block.size if picked[block.begin].zero?

          passed.reverse.reduce(block.begin) { |at, size| (at - size).tap { exchange(_1, size, block.size) } }
        end
        standardise
        picked = yield(values).to_a
        picked.each_cons(2).all? { _1 >= _2 } ? picked.sum : refuse_order
      end

      # Splits the conjugate pairs of a real form. Real values stay exactly real, and so on one side of a branch cut.
      def make_complex
        diagonal = values
        starts = pairs
        @t, @z = [@t, @z].map { DComplex.cast(_1) }
        starts.each { turn_to(_1, [@t[_1, _1 + 1], diagonal[_1].imag * 1i]) }
        @t.diagonal.store(diagonal + Complex(0.0, 0.0)) # The sum has no negative zeros.
      end

      private

      def pairs = (0...(@t.shape.first - 1)).reject { @t[_1 + 1, _1].zero? }

      def blocks = (0...@t.shape.first).slice_when { @t[_2, _1].zero? }.map { _1.first.._1.last }

      def imaginary_part(at) = Math.sqrt(@t[at, at + 1].abs) * Math.sqrt(@t[at + 1, at].abs)

      def transform(range, unitary)
        @t[range, true] = adjoint(unitary).dot(@t[range, true])
        [@t, @z].each { _1[true, range] = _1[true, range].dot(unitary) }
      end

      def reduce(range, &)
        block = @t[range, range] / @scale
        return diagonalise(range, block, &) if block == adjoint(block)

        limit = RESIDUAL * Math.sqrt(block.abs.square.sum)
        while range.size > 1
          count = deflate(range, limit, &)
          is_slow = count * PASS_COST < range.size**2
          range = (range.begin + count)...range.end
          return iterate(range) if is_slow
        end
      end

      def picked_first(values) = block_given? ? NArray.concatenate(yield(values).where2) : true

      def diagonalise(range, block, &)
        values, vectors, status = Native.linalg(:eigh, block.class, block)
        check_convergence(@name, status)
        order = picked_first(DComplex.cast(values * @scale), &)
        transform(range, vectors[true, order])
        @t[range, range] = (values[order] * @scale).diag
      end

      # Finishes as many leading columns of the range as its eigenvectors allow, and counts them.
      def deflate(range, limit, &)
        values, _, vectors = Native.answer(:eig, nil, @t.class, @t[range, range] / @scale)
        return 0 unless values

        order = picked_first(values * @scale, &)
        seconds = Bit.zeros(range.size)
        seconds[1..] = values[order].imag.then { (_1[0..-2] > 0) & (_1[1..] < 0) } unless complex?(@t)
        vectors = vectors[true, order]
        transform(range, unitary_basis(complex?(@t) ? vectors : Gpuarr.where(seconds, vectors.imag, vectors.real)))
        clear_small_columns(@t[range, range], seconds, limit)
      end

      # +seconds+ marks the second column of each conjugate pair.
      def clear_small_columns(block, seconds, limit)
        below = block.tril(-1)
        below.diagonal(-1)[seconds[1..]] = 0
        count = (below / @scale).abs.square.sum(axis: 0).le(limit**2).to_a.index(0) || seconds.size
        count -= seconds[count] if count < seconds.size
        block[true, 0...count] -= below[true, 0...count]
        count
      end

      # Beside the identity, the left and right factors of QZ are the same up to rounding.
      def iterate(range)
        block = @t[range, range]
        form, *, unitary = Pencil.new(@name, block, identity_for(block)).factors
        transform(range, unitary)
        block[form.eq(0)] = 0
      end

      # LAPACK's form for a pair: an equal diagonal, and opposite signs beside it. One with real values is split.
      def standardise
        pairs.each do |at|
          block = @t[at..(at + 1), at..(at + 1)]
          equalise(at, *block.to_a.flatten)
          _, above, below, = block.to_a.flatten
          next if below.zero? || (above <=> 0) == -(below <=> 0)

          turn_to(at, [above, below].map { Math.sqrt(_1.abs) })
        end
      end

      def equalise(at, a, b, c, d)
        return if a == d

        angle = Math.atan((d - a) / (b + c)) / 2
        transform(at..(at + 1), DFloat[[Math.cos(angle), -Math.sin(angle)], [Math.sin(angle), Math.cos(angle)]])
        @t[at, at] = @t[at + 1, at + 1] = a / 2 + d / 2
      end

      # Makes a 2 by 2 block triangular, given an eigenvector of it.
      def turn_to(at, vector)
        vector = @t.class.cast(vector).expand_dims(1)
        transform(at..(at + 1), unitary_basis(vector / magnitude(vector)))
        @t[at + 1, at] = 0
      end

      # Exchanges neighbouring blocks, by Bai and Demmel's method. A block of one row keeps its value exactly.
      def exchange(at, upper, lower)
        range = at...(at + upper + lower)
        block = @t[range, range]
        before = block.dup
        transform(range, unitary_basis(lower_subspace(before / magnitude(before), upper, lower)))
        refuse_order unless block[lower.., 0...lower].abs.max <= 4 * RESIDUAL * before.abs.max
        block[lower.., 0...lower] = 0
        block[0] = before[-1] if lower == 1
        block[-1] = before[0] if upper == 1
      end

      # The invariant subspace of the lower block, from a Sylvester equation of at most four unknowns.
      def lower_subspace(block, upper, lower)
        ones, others = [upper, lower].map { block.class.eye(_1) }
        system = ones.kron(flip(block[upper.., upper..])) - block[0...upper, 0...upper].kron(others)
        solution = Native.answer(:solve, nil, block.class, system, block[0...upper, upper..].flatten) or refuse_order
        solution.reshape(upper, lower).concatenate(others)
      end

      def refuse_order
        raise LapackError, "#{@name}: eigenvalues on either side of the boundary are too close to be sorted"
      end
    end
    private_constant :SchurForm
  end
end

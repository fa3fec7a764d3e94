# frozen_string_literal: true

module Gpuarr
  module Linalg
    # Up to this many rows, a tridiagonal matrix is solved sooner as a dense one.
    DENSE_SIDE = 1000
    # For n rows, the dense method takes as long as finding n * n over this many vectors one by one.
    VECTOR_COST = 40_000
    private_constant :DENSE_SIDE, :VECTOR_COST

    class << self
      # As {eigh}, for one symmetric or Hermitian banded matrix.
      # @param ab [NArray, Array] the diagonals of one triangle, as for {solveh_banded}
      # @param vals_only [Boolean] as for {eigh}
      # @param vals_range [Range, Array(Integer, Integer), nil] as for {eigh}
      # @param lower [Boolean] which triangle it is
      # @return [Array(NArray, NArray)] +[w, v]+
      # @example
      #   Linalg.eig_banded([[0, 1], [2, 2]]).first.round.to_a # => [1.0, 3.0]
      def eig_banded(ab, vals_only: false, vals_range: nil, lower: false)
        band_eigh(:eig_banded, upper_band(:eig_banded, diagonals(:eig_banded, ab), lower), vals_only, vals_range)
      end

      # The eigenvalues of {eig_banded}.
      # @param (see eig_banded)
      # @return [NArray]
      # @example
      #   Linalg.eigvals_banded([[2, 2], [1, 0]], lower: true).round.to_a # => [1.0, 3.0]
      def eigvals_banded(ab, vals_range: nil, lower: false) = eig_banded(ab, vals_only: true, vals_range:, lower:).first

      # As {eigh}, for one real symmetric tridiagonal matrix.
      # @param d [NArray, Array] the diagonal
      # @param e [NArray, Array] the elements beside it, one fewer
      # @param vals_only [Boolean] as for {eigh}
      # @param vals_range [Range, Array(Integer, Integer), nil] as for {eigh}
      # @return [Array(NArray, NArray)] +[w, v]+, of the precision of +d+
      # @example
      #   Linalg.eigh_tridiagonal([2, 2], [1], vals_range: 1..1).map(&:shape) # => [[1], [2, 1]]
      def eigh_tridiagonal(d, e, vals_only: false, vals_range: nil)
        name = :eigh_tridiagonal
        d, e = parts = [d, e].map { finite(name, array_of(_1)) }
        unless d.ndim == 1 && e.shape == [d.size - 1]
          raise NArray::ShapeError, "#{name}: shapes #{d.shape} and #{e.shape} are not those of neighbouring diagonals"
        end
        raise ArgumentError, "#{name} does not support complex arrays: use eig_banded" if parts.any? { complex?(_1) }

        band_eigh(name, Band.new(d.class, d.size, 0, 1) { parts[_1] }, vals_only, vals_range)
      end

      # The eigenvalues of {eigh_tridiagonal}.
      # @param (see eigh_tridiagonal)
      # @return [NArray]
      # @example
      #   Linalg.eigvalsh_tridiagonal([2, 2], [1]).round.to_a # => [1.0, 3.0]
      def eigvalsh_tridiagonal(d, e, vals_range: nil) = eigh_tridiagonal(d, e, vals_only: true, vals_range:).first

      private

      def band_eigh(name, band, vals_only, vals_range)
        wanted = vals_range && chosen_values(name, vals_range, band.side)
        pair = tridiagonal_eigh(band, vals_only, wanted || (0...band.side)) if band.upper <= 1 && band.side > DENSE_SIDE
        pair || eigh(band.dense, vals_only:, vals_range: wanted)
      end

      def tridiagonal_eigh(band, vals_only, wanted)
        return unless vals_only || wanted.size * VECTOR_COST < band.side**2

        above = band.upper.zero? ? DFloat.zeros(band.side - 1) : band.diagonal(1)
        on_host(band.diagonal(0), above) do |diagonal, beside|
          matrix = Tridiagonal.new(diagonal.real, beside.abs)
          values = matrix.values(wanted)
          vectors = matrix.vectors(values) unless vals_only
          next unless vals_only || vectors

          [real_type(band.diagonal(0)).cast(values), vectors && band.type.cast(vectors * phases(beside).expand_dims(1))]
        end
      end

      # The diagonal of the unitary similarity that takes the elements beside the diagonal to their magnitudes.
      def phases(beside)
        products = beside.class[1].concatenate(Gpuarr.where(beside.eq(0), 1, beside.conj / beside.abs)).cumprod
        products / products.abs
      end
    end
  end
end

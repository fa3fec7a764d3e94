# frozen_string_literal: true

module Gpuarr
  module Linalg
    POLAR_SIDES = { "right" => true, "left" => false }.freeze
    private_constant :POLAR_SIDES

    class << self
      # Factors any matrix as +u.dot(p)+: the nearest matrix with orthonormal rows or columns, and a positive
      # semidefinite one.
      # @param a [NArray, Array]
      # @param side [String] "right", or "left" for +p.dot(u)+
      # @return [Array(NArray, NArray)] +[u, p]+
      # @example
      #   Linalg.polar([[0, -2], [3, 0]]).last.round.diagonal.to_a # => [3.0, 2.0]
      def polar(a, side: "right")
        is_right = by_word(:polar, :side, side, POLAR_SIDES)
        s, u, vt = decomposed(:polar, :svd_thin, matrix(:polar, a))
        axes = is_right ? adjoint(vt) : u
        half = (axes * (s / 2).expand_dims(-2)).dot(adjoint(axes))
        [u.dot(vt), half + adjoint(half)]
      end

      # The orthogonal or unitary +r+ that brings +a.dot(r)+ closest to +b+.
      # @param a [NArray, Array]
      # @param b [NArray, Array] of the same shape
      # @return [Array(NArray, Float), Array(NArray, NArray)] +[r, scale]+, where +scale+ is the sum of the singular
      #   values of +a.conj.transpose.dot(b)+
      # @example
      #   Linalg.orthogonal_procrustes([[1, 0], [0, 2]], [[0, 1], [2, 0]]).first.round.abs.to_a.first # => [0.0, 1.0]
      def orthogonal_procrustes(a, b)
        name = :orthogonal_procrustes
        type = common_type(a, b)
        a, b = [a, b].map { type.cast(finite(name, matrix(name, _1))) }
        check_same_shape(name, a, b)
        s, u, vt = decomposed(name, :svd_thin, adjoint(a).dot(b))
        [u.dot(vt), s.empty? ? filled(s, 0) : s.sum(axis: -1)]
      end
    end
  end
end

# frozen_string_literal: true

module Gpuarr
  module Linalg
    class << self
      # Factors one matrix as +q.dot(h).dot(q.conj.transpose)+, with +q+ unitary and +h+ zero below its subdiagonal.
      # @param a [NArray, Array] square
      # @param calc_q [Boolean] whether to give +[h, q]+
      # @return [NArray, Array(NArray, NArray)]
      # @example
      #   Linalg.hessenberg([[1, 0, 0], [3, 1, 0], [4, 0, 1]])[true, 0].abs.round.to_a # => [1.0, 5.0, 0.0]
      def hessenberg(a, calc_q: false)
        a = one_square(:hessenberg, a)
        on_host(a) do |matrix|
          h = matrix.dup
          q = identity_for(h).dup if calc_q
          (1..(h.shape.first - 2)).each { reflect!(h, q, _1) }
          calc_q ? [h, q].map { a.class.cast(_1) } : a.class.cast(h)
        end
      end

      private

      # Clears the column before +start+ below that row, with a Householder reflection on both sides.
      def reflect!(h, q, start)
        column = h[start.., (start - 1)...start]
        scale = magnitude(column)
        v, tau = qr(column / scale, mode: "raw")
        column.fill(0)[0] = v[0] * scale
        v[0] = 1
        weighted = v * tau[0]
        h[start.., start..].then { _1.inplace - v * adjoint(weighted).dot(_1) }
        [h, q].compact.map { _1[true, start..] }.each { _1.inplace - _1.dot(weighted) * adjoint(v) }
      end
    end
  end
end

# frozen_string_literal: true

module Gpuarr
  module Linalg
    REGIONS = { "lhp" => -> { _1.real < 0 }, "rhp" => -> { _1.real >= 0 },
                "iuc" => -> { _1.abs <= 1 }, "ouc" => -> { _1.abs > 1 } }.freeze
    private_constant :REGIONS

    class << self
      # Factors one matrix as +z.dot(t).dot(z.conj.transpose)+, with +z+ unitary and +t+ upper triangular. A real +t+
      # has a 2 by 2 block on its diagonal for each conjugate pair of eigenvalues.
      # @param a [NArray, Array] square
      # @param sort [String, nil] the eigenvalues to put first: "lhp" or "rhp" for the left or the closed right half
      #   plane, "iuc" for those in or on the unit circle, "ouc" for those outside it
      # @return [Array(NArray, NArray, Integer)] +[t, z, count]+, where +count+ is of the values put first
      # @example
      #   Linalg.schur([[1, 5], [0, -2]], sort: "lhp").first.diagonal.to_a # => [-2.0, 1.0]
      def schur(a, sort: nil)
        region = by_word(:schur, :sort, sort, REGIONS) unless sort.nil?
        a = one_square(:schur, a)
        on_host(a) do |matrix|
          form = schur_form(:schur, matrix, &region)
          count = region && !a.empty? ? form.move_first(&region) : 0
          [a.class.cast(form.t), a.class.cast(form.z), count]
        end
      end

      # The generalised Schur form of one pair: +a == q.dot(aa).dot(z.conj.transpose)+, and likewise +b+ and +bb+. +bb+
      # is upper triangular and +aa+ is as in {schur}. The eigenvalues are the quotients of their diagonal blocks.
      # @param a [NArray, Array] square
      # @param b [NArray, Array] of the same shape; it may be singular
      # @return [Array<NArray>] +[aa, bb, q, z]+
      # @example
      #   aa, bb = Linalg.qz([[2, 0], [1, 6]], [[1, 0], [0, 2]])
      #   (aa.diagonal / bb.diagonal).sort.round.to_a # => [2.0, 3.0]
      def qz(a, b)
        type = common_type(a, b)
        pair = [a, b].map { type.cast(one_square(:qz, _1)) }
        check_same_shape(:qz, *pair)
        on_host(*pair) { Pencil.new(:qz, _1, _2).factors }.map { type.cast(_1) }
      end

      private

      def schur_form(name, a, &) = SchurForm.new(name, a, *isolating_order(a), &)
    end
  end
end

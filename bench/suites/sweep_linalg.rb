# frozen_string_literal: true

module Bench
  # The sweep's cases for Linalg. Beside the square a, h is positive definite, v a vector, tall a matrix of 16 times
  # as many rows as columns, and small a batch of 4 by 4 positive definite matrices.
  module SweepLinalg
    DTYPES = %w[SFloat DFloat SComplex DComplex].freeze
    # Larger matrices take minutes for each call on a CPU.
    LONGEST_SIDE = { false => 1024, true => 4096 }.freeze

    # Gpuarr::Linalg's form => that of numpy.linalg, cupy.linalg and torch.linalg.
    FORMS = {
      "solve(a, v)" => "solve(a, v)", "solve(a, h)" => "solve(a, h)", "inv(a)" => "inv(a)", "det(a)" => "det(a)",
      "slogdet(a)" => "slogdet(a)", "cholesky(h)" => "cholesky(h)", "qr(a)" => "qr(a)",
      "qr(tall, mode: 'economic')" => "qr(tall)", "svd(a)" => "svd(a)", "svdvals(a)" => "svd(a, compute_uv=False)",
      "svd(tall, job: 'S')" => "svd(tall, full_matrices=False)", "eigh(h)" => "eigh(h)", "eigvalsh(h)" => "eigvalsh(h)",
      "eig(a).compact" => "eig(a)", "pinv(tall)" => "pinv(tall)",
      "lstsq(tall, tall[true, 0]).first" => "lstsq(tall, tall[:, 0])",
      "matrix_rank(a)" => "matrix_rank(a)", "matrix_power(a, 5)" => "matrix_power(a, 5)", "norm(a)" => "norm(a)",
      "inv(small)" => "inv(small)", "det(small)" => "det(small)", "cholesky(small)" => "cholesky(small)",
      "eigh(small)" => "eigh(small)", "svd(small)" => "svd(small)"
    }.freeze

    RUBY = <<~RUBY
      definite = ->(m) { Bench.finish(m.dot(m.swapaxes(-1, -2).conj) + m.class.eye(m.shape[-1])) }
      h, small = definite[a], definite[a.reshape(nil, 4, 4)]
      v, tall = Bench.finish([a[0, true].dup, a.reshape(a.shape[0] * 4, nil)])
    RUBY

    PYTHON = <<~PYTHON
      definite = lambda m: m @ m.swapaxes(-1, -2).conj() + xp.diag(xp.ones_like(m.reshape(-1)[:m.shape[-1]]))
      h, small = definite(a), definite(a.reshape(-1, 4, 4))
      v, tall = a[0] + 0, a.reshape(a.shape[0] * 4, -1)
    PYTHON

    def self.cases(inputs, pattern, cuda)
      rows, columns = inputs.shape
      suits = inputs.square? && rows == columns && (rows % 4).zero? && rows <= LONGEST_SIDE[cuda]
      return [] unless suits && DTYPES.include?(inputs.dtype)

      FORMS.select { |ruby, _| "Linalg.#{ruby}".match?(pattern) }.map do |ruby, python|
        peer = inputs.python_work("xp.linalg.#{python}")&.then { { setup: inputs.python + PYTHON, work: _1 } }
        { name: "Linalg.#{ruby} @ #{inputs}", python: peer, torch: (peer unless python.include?("compute_uv")),
          ruby: { setup: inputs.ruby + RUBY, work: "XM::Linalg.#{ruby}" } }
      end
    end
  end
end

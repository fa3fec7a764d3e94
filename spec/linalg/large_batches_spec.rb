# frozen_string_literal: true

require_relative "../support/matrices"

RSpec.describe "Gpuarr::Linalg on more matrices than one call of cuSOLVER takes" do
  include Matrices

  # No two neighbours have the same scale, so a matrix that is out of place shows.
  def scales(count) = on_cpu { Gpuarr::DFloat.new(count, 1).seq % 97 + 1 }

  def scaled(matrix, scales) = on_cpu { matrix * scales.expand_dims(-1) }

  it "solves and factors each" do
    weights = scales(70_001)
    matrix = definite(Gpuarr::DFloat, 5)
    a = scaled(matrix, weights)
    expect_close(la.solve(a, [1, 2, 3, 4, 5]) * weights, la.solve(matrix, [1, 2, 3, 4, 5]).tile(70_001, 1), a.class)
    expect_close(la.cholesky(a), scaled(la.cholesky(matrix), weights**0.5), a.class)
    s, u, vt = la.svd(a)
    expect_close((u * s.expand_dims(-2)).dot(vt), a, a.class, slack: 5000)
  end

  it "finds the eigenvalues of more than a 32-bit workspace would hold", :gpu do
    weights = scales(2_200_000)
    expect_close(la.eigvalsh(scaled(Gpuarr::DFloat[[2, 1], [1, 2]], weights)), weights * [1, 3], weights.class)
  end
end

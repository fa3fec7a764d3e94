# frozen_string_literal: true

require_relative "../support/matrices"

RSpec.describe "Gpuarr::Linalg's banded matrices" do
  include Matrices

  dfloat = Gpuarr::DFloat

  # The corners, which must not be read, hold NaN.
  def packed(a, lower, upper)
    side = a.shape.first
    elements = a.to_a
    a.class.cast((-upper..lower).map do |below|
      Array.new(side) { (_1 + below).between?(0, side - 1) ? elements[_1 + below][_1] : Float::NAN }
    end)
  end

  def expect_solution(a, x, b)
    expect(x).to be_a(a.class)
    expect_close(product(a, x), b, a.class, slack: 500 * [x.abs.max, 1].max)
  end

  Matrices::TYPES.product([1, 3, 49, 130]).each do |type, side|
    [[0, 0], [1, 1], [3, 2], [2, 60]].each do |lower, upper|
      it "solves a #{type} of #{side} rows with #{lower} and #{upper} diagonals" do
        a = on_cpu { random(type, side, side).triu(-lower).tril(upper) }
        [random(type, side), random(type, side, 3)].each do |b|
          expect_solution(a, la.solve_banded([lower, upper], packed(a, lower, upper), b), b)
        end
      end
    end

    [0, 1, 5, 60].product([false, true]).each do |width, lower|
      it "factors and solves a definite #{type} of #{side} rows and #{width} diagonals, lower: #{lower}" do
        a = on_cpu { random(type, side, side).triu.tril(width).then { _1 + _1.transpose.conj + type.eye(side) * 12 } }
        counts = lower ? [width, 0] : [0, width]
        uplo = lower ? "L" : "U"
        ab = packed(a, *counts)
        b = random(type, side, 2)
        factor = la.cholesky_banded(ab, uplo:)
        w, v = la.eig_banded(ab, lower:)

        expect_close(factor[~ab.isnan], packed(la.cholesky(a, uplo:), *counts)[~ab.isnan], type)
        [la.solveh_banded(ab, b, lower:), la.cho_solve_banded(factor, b, uplo:)].each { expect_solution(a, _1, b) }
        expect_close(product(a, v), scaled_columns(v, w), type)
        expect_orthonormal(v, type)
      end
    end
  end

  it "solves a system that would not fit as a dense matrix" do
    side = 200_000
    x = la.solve_banded([1, 0], dfloat[[1], [-1]].tile(1, side), dfloat.ones(side))

    expect(x).to eq(dfloat.new(side).seq(1))
  end

  context "with a large tridiagonal matrix" do
    side = 1050

    it "finds the known eigenvalues of the second difference" do
      expected = Array.new(side) { 2 - 2 * Math.cos((_1 + 1) * Math::PI / (side + 1)) }

      expect_close(la.eigvalsh_tridiagonal([2] * side, [-1] * (side - 1)), expected, dfloat, slack: 8)
    end

    { "random" => -> { [random(dfloat, side), random(Gpuarr::DComplex, side - 1)] },
      "glued Wilkinson" => -> { [(-10..10).map(&:abs) * 50, (([1] * 20 + [1e-12]) * 50)[0..-2]] },
      "repeated" => -> { [Array.new(side) { _1 % 2 }, [0] * (side - 1)] },
      "tiny" => -> { [[0] * side, on_cpu { random(dfloat, side - 1) * 1e-200 }] } }.each do |kind, maker|
      it "finds a few eigenvectors of a #{kind} one" do
        d, e = instance_exec(&maker).map { Gpuarr::NArray.asarray(_1) }
        a = on_cpu { d.diag + Gpuarr::DComplex.cast(e).then { _1.diag(1) + _1.conj.diag(-1) } }
        ab = on_cpu { Gpuarr::NArray.vstack([[0, *e.to_a], d]) }
        w, v = la.eig_banded(ab, vals_range: -12..)

        expect_close(w, on_cpu { la.eigvalsh_tridiagonal(d, e.abs)[-12..] }, dfloat)
        expect_close(product(a, v), scaled_columns(v, w), dfloat, slack: 2000)
        expect_orthonormal(v, dfloat)
      end
    end
  end

  it "names the step at which a matrix fails" do
    ab = dfloat[[0], [1]].tile(1, 100).tap { _1[1, 69] = 0 }
    b = dfloat.ones(100)

    expect { la.solve_banded([0, 1], ab, b) }.to raise_error(la::LapackError, /pivot 70 is zero/)
    expect { la.solveh_banded(ab, b) }.to raise_error(la::LapackError, /minor of order 70/)
    expect { la.cho_solve_banded(ab, b) }.to raise_error(la::LapackError, /element 69 is zero/)
    ab[0, 5] = Float::NAN
    expect { la.eig_banded(ab) }.to raise_error(la::LapackError, /\[0, 5\] is NaN/)
  end

  it "refuses what does not fit" do
    error = Gpuarr::NArray::ShapeError

    [[1], [1, -1], [0.0, 0], nil].each do |counts|
      expect { la.solve_banded(counts, [[1]], [1]) }.to raise_error(ArgumentError, /l_u/)
    end
    expect { la.solve_banded([1, 1], [[1]], [1]) }.to raise_error(error, /diagonals/)
    expect { la.solveh_banded([[1]], [1, 2]) }.to raise_error(error, /do not match/)
    expect { la.cholesky_banded(dfloat.zeros(0, 2)) }.to raise_error(error, /no diagonal/)
    expect { la.eigh_tridiagonal([1, 2], [1, 2]) }.to raise_error(error, /\[2\] and \[2\]/)
    expect { la.eigh_tridiagonal([1, 2], [1i]) }.to raise_error(ArgumentError, /complex/)
    expect { la.eigvals_banded([[1]], vals_range: 0..1) }.to raise_error(ArgumentError, /0..1/)
  end

  it "may have no rows" do
    ab = dfloat.zeros(2, 0)

    expect([la.solve_banded([1, 0], ab, []), la.solveh_banded(ab, []), la.eigvals_banded(ab)]).to all(be_empty)
  end
end

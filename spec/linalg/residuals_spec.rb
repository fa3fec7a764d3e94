# frozen_string_literal: true

require_relative "../support/matrices"

# The shapes reach each path: panels, recursion and threads on the CPU; single, batched and looped calls on a GPU.
RSpec.describe "Gpuarr::Linalg's factors" do
  include Matrices

  squares = [[1, 1], [7, 7], [150, 150], [2, 3, 5, 5], [2, 40, 40]]
  others = [[9, 4], [4, 9], [6, 1], [1, 6], [210, 70], [70, 90], [3, 6, 4], [3, 4, 6]]

  Matrices::TYPES.each do |type|
    describe "of #{type}" do
      (squares + others).each do |shape|
        it "multiply back to a matrix of shape #{shape}, of full or low rank" do
          *batch, rows, columns = shape
          low = typed(type, product(random(type, *batch, rows, 1), random(type, *batch, 1, columns)))
          [random(type, *shape), low, type.zeros(*shape)].each do |a|
            expect_close(product(*la.lu(a)), a, type)
            %w[reduce economic].each do |mode|
              q, r = la.qr(a, mode:)
              expect([q.class, q.shape.last]).to eq([type, mode == "reduce" ? rows : [rows, columns].min])
              expect(on_cpu { r.tril(-1).abs.max }).to eq(0)
              expect_close(product(q, r), a, type)
              expect_orthonormal(q, type)
            end
            s, u, vt = la.svd(a, job: "S")
            expect_close(product(scaled_columns(u, s), vt), a, type)
            expect_close(la.svdvals(a), on_cpu { s.sort(axis: -1).reverse(-1) }, type)
            [u, adjoint(vt), *la.svd(a).drop(1)].each { expect_orthonormal(_1, type) }
          end
        end
      end

      squares.each do |shape|
        *batch, side, _ = shape

        it "solve systems of shape #{shape}" do
          a = on_cpu { random(type, *shape) + type.eye(side) * side**0.5 }
          b = random(type, *batch, side, 3)
          shuffled = on_cpu { a.reverse(-2).dup }
          expect_close(product(shuffled, la.solve(shuffled, b)), b, type)
          expect_close(product(shuffled, la.inv(shuffled)), identity(*batch, side), type)
          { "N" => shuffled, "T" => shuffled.swapaxes(-1, -2), "C" => adjoint(shuffled) }.each do |trans, system|
            expect_close(product(system, la.lu_solve(*la.lu_fact(shuffled), b, trans:)), b, type)
          end
          expect_close(product(on_cpu { a.triu }, la.solve_triangular(a, b)), b, type)
          expect_close(product(on_cpu { a.tril }, la.solve_triangular(a, b, lower: true)), b, type)
        end

        it "solve definite systems of shape #{shape} from either triangle" do
          a = definite(type, *batch, side)
          b = random(type, *batch, side, 2)
          { "U" => on_cpu { a.triu }, "L" => on_cpu { a.tril } }.each do |uplo, half|
            factor = la.cholesky(half, uplo:)
            expect_close(product(*[adjoint(factor), factor].rotate(uplo == "U" ? 0 : 1)), a, type)
            expect_close(product(a, la.cho_solve(factor, b, uplo:)), b, type)
          end
        end

        it "are the eigenvectors of self-adjoint matrices of shape #{shape}" do
          a, b = Array.new(2) { definite(type, *batch, side) }
          w, v = la.eigh(on_cpu { a.triu })
          expect_close(product(a, v), scaled_columns(v, w), type)
          expect_orthonormal(v, type)
          expect_close(la.eigvalsh(on_cpu { a.tril }, uplo: "L"), on_cpu { w.sort(axis: -1) }, type)

          w, v = la.eigh(a, b, vals_range: (side / 2)...side)
          expect_close(w, la.eigvalsh(a, b)[false, (side / 2)..], type)
          expect_close(product(a, v), scaled_columns(product(b, v), w), type)
          expect_close(product(adjoint(v), b, v), identity(*batch, side - side / 2), type)
        end

        it "are the eigenvectors of general matrices of shape #{shape}" do
          a = random(type, *shape)
          w, _, right = la.eig(a)
          expect_close(product(a, right), scaled_columns(right, w), type, slack: 2000)
          expect_close(on_cpu { right.abs.square.sum(axis: -2) }, Gpuarr::DFloat.ones(*batch, side), type)
          expect_close(*[la.eigvals(a), w].map { |values| on_cpu { values.abs.sort(axis: -1) } }, type)
          w, left, = la.eig(a, left: true, right: false)
          expect_close(product(adjoint(a), left), scaled_columns(left, w.conj), type, slack: 2000)
        end
      end
    end
  end

  it "are right for matrices large enough to share between threads" do
    type = Gpuarr::DFloat
    a = definite(type, 2, 300)
    b = random(type, 300, 300)
    expect_close(product(b, la.solve(b, a[0, false])), a[0, false], type, slack: 1e5)
    expect_close(product(a, la.solve(a, b)), on_cpu { type.new(2, 300, 300).store(b) }, type)
    expect_close(product(a, la.solve(a, b, driver: "pos"))[1, false], b, type)
    expect_close(product(*la.qr(b)), b, type)
    s, u, vt = la.svd(b)
    expect_close(product(scaled_columns(u, s), vt), b, type)
  end

  it "keep the digits of a tall matrix whose columns are nearly equal" do
    a = on_cpu { random(Gpuarr::DFloat, 50_000, 1) + random(Gpuarr::DFloat, 50_000, 3) * 1e-11 }
    expect_close(product(*la.qr(a, mode: "economic")), a, Gpuarr::DFloat)
    expect(la.svdvals(a)[2]).to be_within(2e-11).of(1e-11 * Math.sqrt(50_000 / 12.0))
  end

  [1e-200, 1e200].product([[6, 6], [2, 6, 6]]).each do |scale, shape|
    it "scale with a matrix of shape #{shape} whose elements are near #{scale}" do
      a = random(Gpuarr::DFloat, *shape)
      %i[svdvals eigvalsh norm].each do |name|
        expect_close(la.public_send(name, a * scale) / scale, la.public_send(name, a), Gpuarr::DFloat)
      end
      expect_close((la.eigvals(a * scale) / scale).abs.sort, la.eigvals(a).abs.sort, Gpuarr::DFloat)
      expect_close(product(*la.qr(a * scale)) / scale, a, Gpuarr::DFloat)
    end
  end

  it "have every digit of singular values that come in tight clusters" do
    generator = Random.new(1)
    40.times do
      diagonal, beside = [[140, 3], [139, 2]].map { |size, kinds| Array.new(size) { generator.rand(kinds) } }
      a = on_cpu { Gpuarr::DFloat.cast(diagonal).diag + Gpuarr::DFloat.cast(beside).diag(1) * 1e-9 }
      s, u, vt = la.svd(a)
      expect_close(product(scaled_columns(u, s), vt), a, Gpuarr::DFloat)
      expect_close(la.svdvals(a), s, Gpuarr::DFloat)
    end
  end

  it "have small singular values to their own precision" do
    expect(on_cpu { la.svdvals(Gpuarr::DFloat[1e-200, 1, 0].diag) }.to_a).to eq([1, 1e-200, 0])
    diagonal = Gpuarr::DFloat[1e-12, 1, 1e-30, 1e-3, 1e-20, 0.5]
    values = on_cpu { la.svdvals((diagonal.diag + Gpuarr::DFloat[1e-5, 1, 1e-9, 1e-2, 1e-7].diag(1)).transpose) }
    expect(on_cpu { values.prod / diagonal.prod }).to be_within(1e-14).of(1)
  end

  it "have a cluster of tiny singular values" do
    a = on_cpu { (identity(30) + Gpuarr::DFloat.ones(29).diag(1) * 1e-3) * 1e-150 }
    a[0, 0] = 1
    expect(on_cpu { la.svdvals(a) }.to_a).to match([1, *[be_within(1e-152).of(1e-150)] * 29])
  end

  it "have the known values of a tridiagonal and a bidiagonal matrix, alone and in tight clusters" do
    [2, 5, 90].product([1, 1e-9]) do |side, beside|
      upper = on_cpu { Gpuarr::DFloat.new(side, side).eye(1, 1) }
      waves = (1..side).map { 1 - 2 * beside * Math.cos(_1 * Math::PI / (side + 1)) }
      expect_close(la.eigvalsh(on_cpu { identity(side) + upper * beside }), waves, Gpuarr::DFloat)
      halves = (1..side).map { 2 * Math.cos(_1 * Math::PI / (2 * side + 1)) }
      expect_close(la.svdvals(on_cpu { identity(side) + upper }), halves, Gpuarr::DFloat)
    end
  end

  it "have accurate eigenvectors for tiny conjugate pairs" do
    10.times do
      a = on_cpu { random(Gpuarr::DFloat, 70, 70) * 10**Gpuarr::DFloat.linspace(0, -30, 70) }
      w, _, v = la.eig(a)
      expect_close(product(a, v), scaled_columns(v, w), Gpuarr::DFloat, slack: 50_000)
    end
  end

  it "have singular values in order, and orthonormal vectors, for large matrices of low rank" do
    { [128, 128] => :^, [135, 6] => :eq, [170, 2] => :^ }.each do |(side, period), relation|
      a = on_cpu do
        classes = Gpuarr::Int32.new(side).seq % period
        classes = classes.eq(0) if relation == :^
        Gpuarr::DFloat.cast(classes[true, :new].public_send(relation, classes))
      end
      s, u, = on_cpu { la.svd(a) }
      expect_close(s, la.svdvals(a), Gpuarr::DFloat)
      expect_close(product(u.transpose, u), identity(side), Gpuarr::DFloat)
    end
  end

  [Gpuarr::DFloat, Gpuarr::DComplex].product([20, 38, 50, 58]) do |type, side|
    it "have the eigenvectors of #{type} matrices of #{side} rows whose iterations underflow" do
      on_cpu do
        i = Gpuarr::DFloat.new(side, 1).seq
        j = i.transpose
        [(i + j) % 2, (i % 5) * (j % 3), Gpuarr::NMath.cos(i * j * j + i) * 10**((i + j) * -150 / side)].each do |reals|
          a = type.cast(reals)
          w, left, right = la.eig(a, left: true)
          expect_close(product(a, right), scaled_columns(right, w), type, slack: 50_000)
          expect_close(product(a.transpose, left), scaled_columns(left, w.conj), type, slack: 50_000)
          expect_close(la.eigvals(a).abs.sort, w.abs.sort, type, slack: 1e9)
        end
      end
    end
  end

  it "have the small eigenvalues of a graded matrix" do
    a = random(Gpuarr::DFloat, 6, 6)
    weights = on_cpu { 1e5**Gpuarr::DFloat.new(6).seq }
    graded = on_cpu { a * weights / weights[true, :new] }
    expect_close(la.eigvals(graded).abs.sort, la.eigvals(a).abs.sort, Gpuarr::DFloat)
  end

  it "are finite for repeated eigenvalues and defective matrices" do
    type = Gpuarr::DFloat
    jordan = on_cpu { type.eye(12) + type.ones(11).diag(1) }
    cycle = on_cpu { type.eye(8)[[*1..7, 0], true].dup }
    [type.eye(3), type.zeros(3, 3), type.ones(200, 200), type[[0, 1], [0, 0]], jordan, cycle].each do |a|
      w, _, v = la.eig(a)
      expect(on_cpu { (product(a, v) - scaled_columns(v, w)).abs.max(nan: true) }).to be < 1e-11
      expect_close(on_cpu { v.abs.square.sum(axis: 0) }, type.ones(a.shape[0]), type)
    end
    w, v = la.eigh(type.ones(200, 200))
    expect_close(product(scaled_columns(v, w), adjoint(v)), type.ones(200, 200), type, slack: 5000)
  end
end

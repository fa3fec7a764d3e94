# frozen_string_literal: true

require_relative "../support/matrices"

RSpec.describe "Gpuarr::Linalg's Schur, Hessenberg and other forms" do
  include Matrices

  def rotated(a) = on_cpu { la.qr(random(a.class, *a.shape)).first.then { _1.dot(a).dot(_1.transpose.conj) } }

  def expect_similar(a, left, middle, right = left)
    expect([left, middle, right]).to all(be_a(a.class))
    [left, right].each { expect_orthonormal(_1, a.class) }
    expect_close(product(left, middle, adjoint(right)), a, a.class)
  end

  # Checks that only a real matrix has blocks, of two rows at most, and gives the rows where they start.
  def block_starts(t)
    starts = (0...(t.shape.first - 1)).reject { t[_1 + 1, _1].zero? }
    expect(t.tril(-2).to_a.flatten).to all(eq(0))
    expect(t.real.instance_of?(t.class) ? starts & starts.map(&:succ) : starts).to be_empty
    starts
  end

  def schur_values(t)
    block_starts(t).each_with_object(t.diagonal.to_a) do |at, values|
      a, b, c, d = t[at..(at + 1), at..(at + 1)].to_a.flatten
      expect([a, b <=> 0]).to eq([d, 0 <=> c])
      values[at, 2] = [1, -1].map { Complex(a, _1 * Math.sqrt(b.abs) * Math.sqrt(c.abs)) }
    end
  end

  kinds = {
    "a random matrix" => ->(type, n) { random(type, n, n) },
    "zeros" => ->(type, n) { type.zeros(n, n) },
    "a cycle" => ->(type, n) { type.eye(n)[[*0...n].rotate, true] * 2 },
    "a lower triangle" => ->(type, n) { random(type, n, n).tril * 4 },
    "a matrix of rank 1" => ->(type, n) { random(type, n, 1) * random(type, n) },
    "a Hermitian matrix" => ->(type, n) { random(type, n, n).then { _1 + _1.transpose.conj } },
    "a rotated Jordan block" => ->(type, n) { rotated(type.ones(n, n).triu.tril(1) * 3) },
    "graded rows" => ->(type, n) { random(type, n, n) * type.cast(Array.new(n) { [0.3**_1] }) },
    "huge elements" => ->(type, n) { random(type, n, n) * type::MAX**0.9 }
  }
  regions = { "lhp" => -> { _1.real < 0 }, "rhp" => -> { _1.real >= 0 }, "iuc" => -> { _1.abs <= 1 },
              "ouc" => -> { _1.abs > 1 } }

  Matrices::TYPES.product(kinds.to_a).each do |type, (kind, maker)|
    context "with #{kind} of #{type}" do
      let(:matrices) { [1, 2, 4, 7, 20].map { |side| on_cpu { instance_exec(type, side, &maker) } } }

      it "finds the Schur form, sorted or not" do
        matrices.product([nil, *regions.keys]) do |a, sort|
          t, z, count = la.schur(a, sort:)
          expect_similar(a, z, t)
          values = schur_values(t)
          expect(values.map(&regions.fetch(sort) { proc { false } })).to eq(Array.new(values.size) { _1 < count })
        end
      end

      it "finds the Hessenberg form" do
        matrices.each do |a|
          h, q = la.hessenberg(a, calc_q: true)
          expect_similar(a, q, h)
          expect(h).to eq(la.hessenberg(a).triu(-1))
        end
      end

      it "finds the generalised Schur form, on either side" do
        pairs = matrices.flat_map { [*[_1, random(type, *_1.shape)].permutation, [_1, type.eye(_1.shape.first)]] }
        pairs.each do |a, b|
          aa, bb, q, z = la.qz(a, b)
          expect_similar(a, q, aa, z)
          expect_similar(b, q, bb, z)
          expect(block_starts(bb) + block_starts(aa).reject { bb[_1, _1 + 1].zero? }).to be_empty
          expect(bb.diagonal.to_a).to all(satisfy { _1.imag.zero? && _1.real >= 0 })
        end
      end

      it "factors its symmetric and Hermitian parts, from one triangle" do
        matrices.product(%w[U L], [true, false]) do |a, uplo, hermitian|
          mirror = ->(m) { on_cpu { hermitian ? m.transpose.conj : m.transpose } }
          whole = on_cpu { a + mirror[a] }
          t, d, order = la.ldl(uplo == "U" ? whole.triu : whole.tril, uplo:, hermitian:)
          expect_close(product(t, d, mirror[t]), whole, type)
          expect(t[order, true].then { uplo == "U" ? _1.tril : _1.triu }).to eq(type.eye(order.size))
          expect(d).to eq(mirror[d].triu(-1).tril(1))
        end
      end

      it "balances it with no rounding" do
        matrices.each do |a|
          b, t = la.matrix_balance(a)
          expect(product(a, t)).to eq(product(t, b))
          expect(t.ne(0).count_true(axis: 1).to_a).to all(eq(1))
        end
      end
    end
  end

  it "keeps the eigenvalues of a triangle exactly, in any order of rows" do
    a = Gpuarr::DFloat[[1e-20, 0, 0], [7, -3, 2], [5, 0, 1e20]]

    expect(la.schur(a, sort: "iuc").first.diagonal.to_a).to match([1e-20, -3, 1e20])
  end

  it "gives a singular second matrix infinite eigenvalues, and real pairs no block" do
    aa, bb = la.qz(rotated(Gpuarr::DFloat[1, 2, 3, 4].diag), Gpuarr::DFloat[1, 0, 1, 1].diag)

    expect([block_starts(aa), bb.diagonal.eq(0).count_true]).to eq([[], 1])
  end

  Matrices::TYPES.product([[3, 5], [5, 3], [2, 4, 4]]).each do |type, shape|
    it "finds the polar and RQ factors of a #{type} of #{shape}, and the rotation that was applied to it" do
      a = random(type, *shape)
      u, right = la.polar(a)
      left = la.polar(a, side: "left").last
      [product(u, right), product(left, u)].each { expect_close(_1, a, type) }
      expect_orthonormal(shape[-2] < shape[-1] ? adjoint(u) : u, type)
      %w[full economic].each do |mode|
        r, q = la.rq(a, mode:)
        expect_close(product(r, q), a, type)
        expect_orthonormal(adjoint(q), type)
        expect(r).to eq(r.triu(r.shape[-1] - r.shape[-2]))
      end
      s, u, vt = la.svd(a)
      expect_close(product(u, la.diagsvd(s, *shape.last(2)), vt), a, type)
      b = typed(type, product(a, vt))
      expect_close(product(a, la.orthogonal_procrustes(a, b).first), b, type)
    end
  end
end

# frozen_string_literal: true

require "json"
require_relative "../support/matrices"

RSpec.describe "Gpuarr::Linalg's eigenvalues of reducible and defective matrices" do
  include Matrices

  def reordered(a)
    order = [*0...a.shape.last].shuffle(random: Random.new(3))
    on_cpu { a[order, order].dup }
  end

  # Each expected value takes the nearest that is left.
  def expect_values(found, expected, type)
    left = found.to_a
    nearest = expected.to_a.map { |value| left.delete_at(left.each_index.min_by { (left[_1] - value).abs }) }
    expect(left).to be_empty
    expect_close(nearest, expected, type)
  end

  def expect_vectors(a, values, vectors, type)
    miss = on_cpu { (product(a, vectors) - scaled_columns(vectors, values)).abs.max(nan: true) }
    expect(miss).to be <= 64 * a.shape.last * type::EPSILON * on_cpu { a.abs.max }
    expect_close(on_cpu { vectors.abs.square.sum(axis: -2) }, on_cpu { type.ones(*values.shape) }, type)
  end

  def expect_solved(matrix, expected)
    types = matrix.is_a?(Gpuarr::DComplex) ? Matrices::TYPES.last(2) : Matrices::TYPES
    types.product([matrix, matrix.transpose]) do |type, given|
      a = on_cpu { type.cast(given) }
      values, _, right = la.eig(a)
      both, left, = la.eig(a, left: true)
      [la.eigvals(a), values, both].each { expect_values(_1, expected, type) }
      expect_vectors(a, values, right, type)
      expect_vectors(adjoint(a), both.conj, left, type)
    end
  end

  File.readlines("#{__dir__}/../fixtures/linalg/reducible.jsonl").map { JSON.parse(_1) }.each do |row|
    it("are NumPy's for #{row["name"]}") { expect_solved(recorded(row["matrix"]), recorded(row["values"])) }
  end

  [2, 21, 40, 200].product([2, 0]) do |side, value|
    it "are exact, and have vectors, for a Jordan block of #{side} rows with #{value} on its diagonal" do
      jordan = on_cpu { Gpuarr::DFloat.eye(side) * value + Gpuarr::DFloat.ones(side - 1).diag(1) }
      expect_solved(reordered(jordan), [value] * side)
      expect(la.eigvals(jordan).to_a).to all(eq(value))
      expect_close(la.eig(jordan).last[0, true].abs, [1] * side, Gpuarr::DFloat)
    end
  end

  [100, 320].each do |side|
    it "are those of the blocks for #{side} rows of coupled rotations" do
      a = on_cpu do
        pairs = Gpuarr::DFloat.eye(side / 2)
        pairs.kron(Gpuarr::DFloat[[1, -2], [2, 1]]) + pairs.new_ones.tril(-1).kron(Gpuarr::DFloat.ones(2, 2))
      end
      expect_solved(reordered(a), [1 + 2i, 1 - 2i] * (side / 2))
    end
  end

  it "are those of large dense blocks that are alike" do
    block = on_cpu { Gpuarr::DFloat.cast(Gpuarr::SFloat.cast(random(Gpuarr::DFloat, 90, 90))) }
    a = on_cpu { Gpuarr::DFloat[[1, 0, 0], [1, 1, 0], [1, 1, 1]].kron(block) }
    expect_solved(reordered(a), la.eigvals(block).to_a * 3)
  end

  it "keep the order of an upper triangle's diagonal" do
    a = on_cpu { Gpuarr::DFloat.new(5, 5).seq.triu.tap { _1[0, 1..] = 0 } }
    expect([la.eigvals(a), la.eig(a).first].map(&:to_a)).to all(eq([0, 6, 12, 18, 24]))
  end

  it "are right in a batch of which only one matrix is reducible" do
    a = on_cpu { random(Gpuarr::DFloat, 3, 30, 30).tap { _1[1, false] = Gpuarr::DFloat.ones(30, 30).tril } }
    values, _, vectors = la.eig(a)
    expect(values[1, true].to_a).to all(eq(1))
    expect_vectors(a, values, vectors, Gpuarr::DFloat)
  end

  it "come from the device in use for a matrix that is sparse but irreducible" do
    cycle = on_cpu { Gpuarr::DFloat.eye(33)[[*1..32, 0], true].dup }
    values = la.eigvals(cycle)
    expect(values.device).to eq(cuda? ? :cuda : :cpu)
    expect_values(values, Array.new(33) { Complex.polar(1, 2 * Math::PI * _1 / 33) }, Gpuarr::DFloat)
  end
end

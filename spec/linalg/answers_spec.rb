# frozen_string_literal: true

require_relative "../support/matrices"

# The CPU answers common calls in one step. A GPU takes several, and those are the reference here.
RSpec.describe "Gpuarr::Linalg's answers on the CPU" do
  include Matrices

  def in_steps(&)
    allow(Gpuarr.const_get(:Native)).to receive(:answer)
    on_cpu(&)
  ensure
    allow(Gpuarr.const_get(:Native)).to receive(:answer).and_call_original
  end

  def expect_agreement(type, &)
    whole, stepped = [on_cpu(&), in_steps(&)].map { _1.is_a?(Array) ? _1 : [_1] }
    expect(whole.map(&:class)).to eq(stepped.map(&:class))
    whole.compact.zip(stepped.compact) { |ours, theirs| expect_close(ours, theirs, type, slack: 5000) }
  end

  Matrices::TYPES.product([[1], [4], [21], [3, 5], [2, 1, 9]]) do |type, (*batch, side)|
    it "are those of the steps for #{type} of shape #{[*batch, side, side]}" do
      a = on_cpu { random(type, *batch, side, side) + type.eye(side).reverse(0) * 2 }
      h = definite(type, *batch, side)
      %i[inv det slogdet eig eigvals svd svdvals].each { |name| expect_agreement(type) { la.public_send(name, a) } }
      expect_agreement(type) { la.eig(a, left: true) }
      { "U" => h.triu, "L" => h.tril }.each do |uplo, half|
        %i[cholesky eigh eigvalsh].each { |name| expect_agreement(type) { la.public_send(name, half, uplo:) } }
      end
      [random(type, side), random(type, *batch, side, 1), random(type, *batch, side, 30)].each do |b|
        expect_agreement(type) { la.solve(a, b) }
      end
    end

    it "fit as the steps do for #{type} of shape #{[*batch, 3 * side, side]}, of full or low rank" do
      low = typed(type, product(random(type, *batch, 3 * side, 1), random(type, *batch, 1, side)))
      [random(type, *batch, 3 * side, side), low].product([[3 * side], [*batch, 3 * side, 2]]) do |a, shape|
        b = random(type, *shape)
        expect_agreement(type) { la.lstsq(a, b, rcond: 1e-4) }
      end
    end
  end

  it "hold at the ends of the range of floats" do
    [1e-310, 1e308].each do |scale|
      a = on_cpu { Gpuarr::DFloat[[1, 0.5], [0.5, -1], [0.25, 0.25]] * scale }
      expect(on_cpu { la.lstsq(a, a[true, 1]) }.first.to_a).to match([be_within(1e-9).of(0), be_within(1e-9).of(1)])
      sign, logarithm = on_cpu { la.slogdet([[Complex(0.6 * scale, 0.8 * scale)]]) }
      expect([(sign - (0.6 + 0.8i)).abs, (logarithm - Math.log(scale)).abs]).to all(be < 1e-9)
    end
  end

  it "give an infinity for a determinant that is out of range, as the steps do" do
    dets = -> { [[[1e200, 0], [0, -1e200]], [[1e308, 1e308], [-1e308, 1e308]]].map { la.det(_1) } }
    expect([on_cpu(&dets), in_steps(&dets)]).to all(eq([-Float::INFINITY, Float::INFINITY]))
  end

  Matrices::TYPES.each do |type|
    it "give a determinant of #{type} whose partial products are out of range, as the steps do" do
      huge = type::EPSILON == Float::EPSILON ? 1e200 : 1e30
      diagonals = [[huge, -huge, 2 / huge, 1 / huge], [1 / huge, 1 / huge, huge, huge], [huge, huge, -huge, 0], [*1..4]]
      a = on_cpu { type.cast(diagonals).expand_dims(-1) * type.eye(4) }
      dets = -> { [*la.det(a).to_a, *Array.new(4) { la.det(a[_1, false]) }] }
      [on_cpu(&dets), in_steps(&dets)].each do |found|
        expect_close(found, [-2, 1, 0, 24] * 2, type)
        expect(found.values_at(2, 3, 6, 7)).to eq([0, 24, 0, 24])
      end
    end
  end

  it "take one launch for a whole batch" do
    a = definite(Gpuarr::DFloat, 2000, 4)
    { %i[solve lstsq] => [a, a], %i[inv det slogdet cholesky eigh eig svd] => [a] }.each do |names, given|
      names.each { |name| expect { on_cpu { la.send(name, *given) } }.to change { Gpuarr.stats[:launches] }.by(1) }
    end
  end

  it "leave a bad matrix late in a large batch to the steps, which name it" do
    a = on_cpu { identity(5000, 3).tap { _1[4321, 2, 2] = 0 } }
    expect { on_cpu { la.inv(a) } }.to raise_error(la::LapackError, /matrix 4321 of the batch is singular/)
    a[4999, 0, 1] = Float::NAN
    expect { on_cpu { la.det(a) } }.to raise_error(la::LapackError, /\[4999, 0, 1\] is NaN/)
  end
end

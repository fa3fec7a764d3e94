# frozen_string_literal: true

require_relative "../support/matrices"

RSpec.describe "Gpuarr::Linalg on singular and nearly singular matrices" do
  include Matrices

  Matrices::TYPES.each do |type|
    it "gives #{type} matrices with no inverse an infinite condition number" do
      [2, 40].product([1, -1, "inf", "-inf", "fro", "nuc"]) do |side, order|
        expect(la.cond(type.ones(side, side), order)).to eq(Float::INFINITY)
      end
      expect([2, -2].map { la.cond(type.zeros(3, 2), _1) }).to all(eq(Float::INFINITY))
    end

    it "gives the other #{type} matrices of a batch their own" do
      batch = type[[[1, 2], [2, 4]], [[1, 2], [3, 4]], [[0, 0], [0, 0]]]
      { 1 => 21, -1 => 6, "fro" => 15, "nuc" => 17 }.each do |order, number|
        expect(la.cond(batch, order).to_a).to match([Float::INFINITY, be_within(1e-4).of(number), Float::INFINITY])
      end
    end

    it "takes the orders 2 and -2 of #{type} from the singular values, whatever the shape" do
      [2, 40].each do |side|
        a = type.new(side + 1, side).eye.tap { _1[0, 0] = 4 }
        expect_close([2, "2", -2, -2.0].map { la.cond(a, _1) }, [4, 4, 0.25, 0.25], type)
      end
    end

    it "cuts #{type}'s pseudo-inverse at the longer side times epsilon" do
      a = type.zeros(3, 16).tap { _1.diagonal.store([1, 32 * type::EPSILON, 8 * type::EPSILON]) }
      [a, a.transpose].each { expect_close(la.pinv(_1).diagonal * [1, 32 * type::EPSILON, 1], [1, 1, 0], type) }
      expect_close(la.pinv(type[[1, 0], [0, 1e-4]]), [[1, 0], [0, 1e4]], type)
    end
  end

  it "still refuses a condition number for what is not finite or not square" do
    expect { la.cond([[1, Float::NAN], [0, 1]], 1) }.to raise_error(la::LapackError, /cond: .*NaN/)
    expect { la.cond([[1, 2, 3]], 1) }.to raise_error(Gpuarr::NArray::ShapeError, /cond: .*square/)
  end
end

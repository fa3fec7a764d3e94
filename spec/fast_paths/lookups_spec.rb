# frozen_string_literal: true

require_relative "../support/fused_and_unfused"

RSpec.describe "Rolled and padded operands" do
  include FusedAndUnfused

  %w[Int32 SFloat DComplex].product(%i[contiguous windowed transposed reversed stepped]) do |type, layout|
    it "give the bits of copies for #{layout} #{type}" do
      expect_same_bits do
        a = laid_out(layout, type, 67, 131)
        padded = (a * 2).pad([[1, 2], [0, 3]], constant_values: 7)
        [a.roll(1, axis: 0) + a.roll(-5, axis: 1) - a, a.roll([66, 130], axis: [0, 1]).transpose * 2, padded,
         padded[1..-3, 3..] - padded[3.., 0..-4], a.roll(3, axis: 1).sum(axis: 0), a.roll(2, axis: 0)[4, true] + 1]
      end
    end
  end

  it "keep their values when the array is written afterwards", fusion: :always do
    array = Gpuarr::Int32.new(3000).seq.evaluate
    made = [array.roll(1), array.pad(1)]
    array.store(array.roll(2) + 1)

    expect([*made, array].map { _1[0..2].to_a }).to eq [[2999, 0, 1], [0, 0, 1], [2999, 3000, 1]]
  end

  it "make a stencil one launch", :gpu, fusion: :on do
    grid = Gpuarr::SFloat.new(300, 400).seq.to_device(:cuda).evaluate
    sums = nil
    cost = stats_of { sums = [1, -1].product([0, 1]).map { |by, axis| grid.roll(by, axis:) }.reduce(:+).evaluate }

    expect([cost[:launches], sums[0, 0], sums[5, 5]]).to eq [1, 119_600 + 400 + 399 + 1, 4 * 2005]
  end
end

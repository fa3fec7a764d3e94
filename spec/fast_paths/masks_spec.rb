# frozen_string_literal: true

require_relative "../support/fused_and_unfused"

RSpec.describe "Arithmetic on a masked selection" do
  include FusedAndUnfused

  let(:array) { Gpuarr::Int32.new(3000).seq.evaluate }

  %w[UInt8 Int64 HFloat SFloat].product(%i[contiguous transposed stepped gathered_rows]) do |type, layout|
    it "gives the bits of unfused work for #{layout} #{type}" do
      expect_same_bits do
        a, b = Array.new(2) { laid_out(layout, type, 67, 131) }
        mask = a > b
        kept = a[mask] * 3 - 1
        a[mask] /= 2
        b[mask] = a[mask] + 5
        [a, b, kept, (b[mask] * 2).sum]
      end
    end
  end

  it "updates in one launch, without counting the selection", fusion: :on do
    target = array
    cost = stats_of { target.tap { _1[_1 > 1500] *= -1 }.evaluate }

    expect([cost[:launches], target[1500..1501].to_a]).to eq [1, [1500, -1501]]
  end

  it "is a value, which later writes to the array or the mask leave alone" do
    mask = array < 3
    doubled = array[mask] * 2
    array.fill(9)
    mask.fill(1)

    expect(doubled.to_a).to eq [0, 2, 4]
  end

  it "is a value, whose writes leave the array alone" do
    doubled = (array[array < 3] * 2).fill(7)

    expect([doubled.to_a, array[0..3].to_a]).to eq [[7, 7, 7], [0, 1, 2, 3]]
  end

  it "lends its memory like any other result" do
    expect(Gpuarr.from_memory_view(array[array >= 2998] * 2).to_a).to eq [5996, 5998]
  end

  it "takes no pass over the array where a known mask selects little", fusion: :on do
    target = Gpuarr.with_device(:cpu) { Gpuarr::DFloat.new(100_000).seq.evaluate }
    mask = Gpuarr.with_device(:cpu) { (target < 5).evaluate }
    cost = stats_of { Gpuarr.with_device(:cpu) { target.tap { _1[mask] += 1 }.evaluate } }

    expect([cost[:bytes_allocated] < 50_000, target[3..5].to_a]).to eq [true, [4, 5, 5]]
  end

  it "goes by position into a selection with another mask" do
    array[array >= 2997] = array[array < 3] + 10

    expect(array[2996..].to_a).to eq [2996, 10, 11, 12]
  end
end

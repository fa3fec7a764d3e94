# frozen_string_literal: true

module Gpuarr
  RSpec.describe NArray, "walked by a block" do
    types = [Int8, UInt16, Int32, UInt64, HFloat, SFloat, DFloat, DComplex]
    views = { "an array" => :itself.to_proc, "a transpose" => :transpose.to_proc, "a reversal" => :reverse.to_proc,
              "a column" => ->(a) { a[true, 1, 0..0] }, "listed rows" => ->(a) { a[[1, 0], true, true] } }

    views.each do |name, view|
      it "gives each element of #{name} with its index, and maps them" do
        types.each do |type|
          a = view.call(type.new(2, 3, 4).seq)
          indices = a.shape.map { [*0..._1] }.then { |first, *rest| first.product(*rest) }
          doubled = a * 2

          expect(a.each_with_index.to_a).to eq(a.to_a.flatten.zip(indices).map(&:flatten))
          expect([a.map { _1 * 2 }, a.inplace.map { _1 * 2 }, a]).to all eq(doubled)
        end
      end
    end

    [5, 3000].each do |size|
      it "reads each of #{size} elements when its turn comes, whatever the block did to the array" do
        a = Int32.zeros(size)
        seen = a.map_with_index do |x, i|
          i.even? ? a.store(a + 1) : a[(i + 1) % size] += 1
          x
        end
        expect(seen.to_a).to eq(Array.new(size) { |i| (i + 1) / 2 + (i.even? && i > 0 ? 1 : 0) })
      end

      it "writes #{size} results in place without changing what was computed from the array" do
        a = DFloat.ones(size)
        earlier = a + 0
        a.inplace.map_with_index { |x, i| i.zero? ? x : x + a[i - 1] }
        expect([earlier.sum, a.to_a]).to eq([size, [*1..size]])
      end
    end

    it "converts results as a store does" do
      results = [300, -1, 2.9, Rational(7, 2), 2**31 - 1]
      types.each { |type| expect(type.zeros(5).map_with_index { |_, i| results[i] }).to eq(type.cast(results)) }
      expect { UInt8[1].map { 2**32 } }.to raise_error(RangeError)
    end

    it "stops where the block leaves, fails or freezes the array" do
      a = Int32[1, 2, 3].inplace!
      expect(a.map { _1 == 2 ? break : 9 }).to be_nil
      expect { a.map { _1 == 9 ? 8 : "x" } }.to raise_error(TypeError)
      expect { a.map { |x| x == 8 ? 7 : a.freeze.size * 2 } }.to raise_error(/frozen/)
      expect(a.to_a).to eq [7, 2, 3]
    end
  end
end

# frozen_string_literal: true

require_relative "../support/both_sizes"

module Gpuarr
  RSpec.describe "Random numbers" do
    extend BothSizes
    include Scripts

    at_both_sizes "never reach the second bound" do |repeats|
      NArray.srand(1)
      size = 500 + repeats
      { DFloat => 2**52, SFloat => 2**23, HFloat => 2**10, BFloat => 2**7 }.each do |type, low|
        expect(type.new(size).rand(low, low + 4).to_a.uniq.sort).to eq [*low...(low + 4)]
        expect(type.new(size).rand(low + 4, low).to_a.uniq.sort).to eq [*(low + 1)..(low + 4)]
        expect(type.new(size).rand(3, 3).minmax).to eq [3, 3]
      end
      expect(DFloat.new(size).rand(2.0**-1073).to_a.uniq.sort).to eq [0, 2.0**-1074]
      parts = SComplex.new(size).rand(Complex(2**23, -2**23), Complex(2**23 + 2, -2**23 - 2))
      expect([parts.real.minmax, parts.imag.minmax]).to eq [[2**23, 2**23 + 1], [-2**23 - 1, -2**23]]
    end

    at_both_sizes "fill an interval wider than the largest float" do |repeats|
      NArray.srand(2)
      [DFloat, SFloat].each do |type|
        draws = type.new(500 + repeats).rand(-type::MAX, type::MAX) / type::MAX
        expect([*draws.minmax, draws.mean]).to match [be_between(-1, -0.9), be_between(0.9, 1), be_within(0.15).of(0)]
      end
    end

    it "differ in every child and grandchild, and follow from the seed" do
      script = <<~RUBY
        draw = -> { p [DFloat.new(3).rand[0], DFloat.new(1500).rand_norm[0]] }
        [1, 1, 2].each do |seed|
          NArray.srand(seed)
          2.times { Process.wait(fork { 2.times { Process.wait(fork(&draw)) }; draw.call }) }
          draw.call
        end
        NArray.srand(2)
        draw.call
      RUBY
      first, again, other, unforked = output_of(script, "GPUARR_DEVICE" => "cpu").lines.each_slice(7).to_a
      expect((first + other).uniq.size).to eq 14
      expect(again).to eq first
      expect(unforked).to eq other.last(1)
    end

    it "keep their place in a generator, and in an array drawn before the fork" do
      script = <<~RUBY
        random = Gpuarr::Random.new(5).tap(&:uniform)
        deferred = DFloat.new(5000).rand
        draw = -> { p [random.uniform, deferred[7]] }
        Process.wait(fork(&draw))
        draw.call
      RUBY
      child, parent = output_of(script, "GPUARR_DEVICE" => "cpu").lines
      expect(child).to match(/\A\[0\.\d+, 0\.\d+\]/).and eq parent
    end
  end
end

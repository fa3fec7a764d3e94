# frozen_string_literal: true

RSpec.describe Gpuarr, "controls" do
  include Scripts

  describe "deferral", fusion: :always do
    let!(:a) { Gpuarr::SFloat.new(5000).seq.evaluate }

    it "computes an expression once, when it is evaluated" do
      sum = nil
      expect(stats_of { sum = a * a + 1 }[:launches]).to eq 0
      expect(stats_of { expect(sum.evaluate.evaluate).to be sum }).to include(launches: 1, bytes_allocated: 20_000)
    end

    it "explains an expression without running it" do
      text = nil
      expect(stats_of { text = Gpuarr::NMath.exp(a * 2).explain }[:launches]).to eq 0
      expect(text).to include("SFloat[5000]", "__global__", "exp")
    end

    it "never lists the positions of a mask that is only reduced or filled" do
      total = nil
      expect(stats_of { total = a[a < 3].sum }[:launches]).to eq 1
      expect(stats_of { a[a < 3] = 9 }[:launches]).to eq 0
      expect([total, a[0..3].to_a]).to eq [3, [9, 9, 9, 3]]
    end
  end

  it "counts the bytes in use, which free gives back" do
    described_class.trim
    big = nil
    expect(stats_of { big = Gpuarr::DFloat.new(1 << 20).seq.evaluate }[:bytes_in_use]).to eq 8 << 20
    expect(stats_of { big.free }[:bytes_in_use]).to eq(-8 << 20)
    expect(described_class.synchronize).to be_nil
  end

  describe "devices" do
    it "copies an array to the CPU" do
      a = Gpuarr::Int32[[1, 2], [3, 4]]
      copy = a.transpose.to_device(:cpu)
      a.fill(0)
      expect([copy.device, copy.to_a]).to eq [:cpu, [[1, 3], [2, 4]]]
    end

    it "refuses names that it does not know" do
      expect { Gpuarr::Int32[1].to_device(:tpu) }.to raise_error(ArgumentError, /:cpu, :cuda, not :tpu/)
      expect { described_class.with_device("cpu") { 1 } }.to raise_error(ArgumentError, /"cpu"/)
      expect { described_class.fusion = :maybe }.to raise_error(ArgumentError, /:maybe/)
    end

    it "chooses one for the block's own thread, until the block ends" do
      script = <<~RUBY
        def attempt = (Gpuarr.device rescue $!.class)
        p Gpuarr.with_device(:cuda) { [attempt, Thread.new { attempt }.value, Gpuarr.with_device(:cpu) { attempt }] }
        catch(:out) { Gpuarr.with_device(:cuda) { throw :out } }
        p attempt
      RUBY
      expect(output_of(script, "GPUARR_DEVICE" => "cpu", "CUDA_VISIBLE_DEVICES" => ""))
        .to eq "[Gpuarr::DeviceError, :cpu, :cpu]\n:cpu\n"
    end
  end

  describe "with_device among Fibers" do
    # With no GPU in sight, asking for the device raises wherever a block has chosen :cuda.
    def chosen_in(script)
      output_of(<<~RUBY, "GPUARR_DEVICE" => "cpu", "CUDA_VISIBLE_DEVICES" => "").lines(chomp: true)
        def chosen = (Gpuarr.device rescue :cuda)
        def on(device, &) = Gpuarr.with_device(device, &)
        #{script}
      RUBY
    end

    it "stays with a Fiber that is suspended inside the block" do
      expect(chosen_in(<<~RUBY)).to eq ["[:cuda, :cpu, :cpu, :cuda, :cpu]"] * 3
        def turns
          inside = Enumerator.new { |out| on(:cuda) { loop { out << chosen } } }
          [inside.next, chosen, Fiber.new { chosen }.resume, on(:cpu) { inside.next }, chosen]
        end
        p turns, Fiber.new { turns }.resume, Thread.new { turns }.value
      RUBY
    end

    it "covers the Fibers that the block waits for, whenever they began" do
      expect(chosen_in(<<~RUBY)).to eq ["[:cpu, :cuda, :cpu]", "[:cpu, :cuda, :cpu]", ":cpu", ":cuda"]
        def turns
          outside = Enumerator.new { |out| loop { out << chosen } }
          [outside.next, on(:cuda) { outside.next }, outside.next]
        end
        p turns, Fiber.new { turns }.resume
        p on(:cuda) { Fiber.new { on(:cpu) { Fiber.new { chosen }.resume } }.resume }
        p on(:cuda) { Fiber.new { on(:cpu) { Fiber.yield } }.resume || Fiber.new { chosen }.resume }
      RUBY
    end

    it "covers the tasks of a scheduler that runs in the block, which keep their own choices apart" do
      expect(chosen_in(<<~RUBY)).to eq %w[:cuda :cuda :cpu]
        scheduler = Fiber.current
        first = Fiber.new { on(:cpu) { scheduler.transfer; p chosen } }
        on(:cuda) { [first, Fiber.new { p chosen }].each(&:transfer); p chosen; first.transfer }
      RUBY
    end

    it "does not pass from a scheduler's task to one that it starts" do
      expect(chosen_in(<<~RUBY)).to eq ["[:cpu, :cuda]"]
        Fiber.set_scheduler(Class.new { %i[block unblock io_wait kernel_sleep].each { define_method(_1) { |*| } } }.new)
        seen = Fiber.new { on(:cuda) { [Fiber.new { chosen }.resume, Enumerator.new { _1 << chosen }.next] } }.resume
        p seen
      RUBY
    end

    it "lets abandoned Fibers be collected, and passes their choice to no other" do
      expect(chosen_in(<<~RUBY)).to eq ["true", "[:cpu]"]
        200.times { Fiber.new { on(:cuda) { Fiber.yield } }.resume }
        GC.start
        p ObjectSpace.each_object(Fiber).count < 20, Array.new(200) { Fiber.new { chosen }.resume }.uniq
      RUBY
    end
  end

  describe "the environment" do
    it "sets fusion" do
      expect(output_of("p Gpuarr.fusion", "GPUARR_FUSION" => "off")).to eq ":off\n"
    end

    %w[GPUARR_DEVICE GPUARR_FUSION GPUARR_MEMORY_LIMIT].each do |name|
      it "is refused at once if #{name} makes no sense" do
        expect(output_of("puts :loaded", name => "cuda:x")).to match(/#{name} must be .*"cuda:x".*ArgumentError/)
      end
    end

    it "limits memory, which garbage does not count against and exhaustion does not break" do
      script = <<~RUBY
        kept = Gpuarr::DFloat.new(1 << 20).seq.evaluate
        50.times { |i| (kept + i).evaluate }
        begin
          Gpuarr::DFloat.new(10 << 20).seq.evaluate
        rescue Gpuarr::OutOfMemoryError => e
          puts e.message
        end
        p kept[5]
      RUBY
      expect(output_of(script, "GPUARR_MEMORY_LIMIT" => "64M"))
        .to match(/83886080 bytes requested with \d+ in use\n5.0/)
    end
  end

  it "gets Ruby's own refusal in a Ractor" do
    script = <<~RUBY
      Warning[:experimental] = false
      ractor = Ractor.new { Gpuarr::DFloat.zeros(2) rescue $!.class }
      p ractor.respond_to?(:value) ? ractor.value : ractor.take
    RUBY
    expect(output_of(script)).to eq "Ractor::UnsafeError\n"
  end
end

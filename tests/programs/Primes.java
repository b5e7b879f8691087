package demo;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;

/** One thread computes. Another waits in native code, where the JVM still calls it runnable. */
public class Primes {
    static volatile long found;

    static class Sieve {
        static long search(long limit) {
            long count = 0;
            for (long n = 3, d = 2; n < limit; ) if (n % d == 0 || ++d * d > n) { d = 2; n++; count++; } // in search
            return count;
        }
    }

    static void work() {
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 600_000_000) {
            found += Sieve.search(50_000); // in work
        }
    }

    public static void main(String[] words) throws IOException, InterruptedException {
        Pipe pipe = Pipe.open();
        Thread worker = new Thread(() -> {
            work();
            try {
                pipe.sink().close();
            } catch (IOException e) {
                System.exit(1);
            }
        }, "worker");
        worker.start();
        pipe.source().read(ByteBuffer.allocate(1));
        worker.join();
        System.out.println("done");
    }
}
